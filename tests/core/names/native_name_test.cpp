#include "core/names/native_name.h"

#include <rapidcheck.h>

#include <catch2/catch.hpp>

namespace unknot {
namespace {

std::string function_of(const std::string& symbol) { return NativeNames().of(Text(symbol)).function.str(); }

void check_names(std::initializer_list<std::pair<std::string, std::string>> cases) {
  for (const auto& [symbol, function] : cases) {
    CAPTURE(symbol);
    CHECK(function_of(symbol) == function);
  }
}

std::string repeated(const std::string& piece, size_t count) {
  std::string text;
  for (size_t i = 0; i < count; ++i) text += piece;
  return text;
}

}  // namespace

TEST_CASE("a mangled symbol is demangled in full, and shortened") {
  const NativeName name = NativeNames().of(Text("_ZN2h54File5flushEb"));
  CHECK(name.symbol == "h5::File::flush(bool)");
  CHECK(name.function == "h5::File::flush");
  CHECK(function_of("__ZN2h54File5flushEb") == "h5::File::flush");
  CHECK(function_of("_ZNSt18condition_variable4waitERSt11unique_lockISt5mutexE@@GLIBCXX_3.4.30") ==
        "std::condition_variable::wait");
  CHECK(NativeNames().of(Text()).function.empty());
}

TEST_CASE("a symbol past the demangler's own limit of 1,024 bytes is demangled") {
  const NativeName name = NativeNames().of(Text("_ZN2db4scanE" + repeated("N2db3RowE", 200)));
  CHECK(name.function == "db::scan");
  CHECK(name.symbol.view().ends_with("db::Row, db::Row)"));
}

TEST_CASE("return types, arguments, parameters, tags and hidden namespaces are dropped") {
  check_names({
      {"std::vector<int, std::allocator<int> > const& db::Table<int>::rows<true>(long) const &",
       "db::Table::rows"},
      {"unsigned long db::count(char const*)", "db::count"},
      {"decltype ({parm#1}.size()) db::size<db::Row>(db::Row&)", "db::size"},
      {"void (*db::handler<int>(int))(char)", "db::handler"},
      {"db::Row (anonymous namespace)::parse<int>(int)", "parse"},
      {"db::(anonymous namespace)::Cursor::~Cursor()", "db::Cursor::~Cursor"},
      {"db::name[abi:cxx11](int)", "db::name"},
      {"std::__cxx11::list<int>::clear()", "std::list::clear"},
      {"std::__1::mutex::lock()", "std::mutex::lock"},
      {"non-virtual thunk to db::Table::close()", "db::Table::close"},
      {"TLS init function for db::cache", "TLS init function for db::cache"},
      {"db::scan(int)::Visitor::visit(db::Row&) const", "db::scan::Visitor::visit"},
      {"std::enable_if<(N)<(4), void>::type db::fill<3>(int)", "db::fill"},
      {"std::enable_if<(3)>(2)>::type db::fill<3>(int)", "db::fill"},
      {"std::enable_if<(N)>=(sizeof (T)), void>::type db::fill<3>(int)", "db::fill"},
      {"db::Bits<(N)>>(2)> db::fill<3>(int)", "db::fill"},
      {"void db::fill<(1)+(2)>(int)::Row::set(long)", "db::fill::Row::set"},
      {"std::enable_if<(sizeof(T) > 4) && N < 2, void>::type db::fill<3>(int)", "db::fill"},
  });
}

TEST_CASE("operators keep their signs") {
  check_names({
      {"db::Key::operator<(db::Key const&) const", "db::Key::operator<"},
      {"bool db::operator< <int>(db::Box<int>, db::Box<int>)", "db::operator<"},
      {"bool db::operator<<int>(db::Box<int>, db::Box<int>)", "db::operator<"},
      {"std::ostream& db::operator<< <int>(std::ostream&, db::Box<int>)", "db::operator<<"},
      {"db::Box<int>::operator->() const", "db::Box::operator->"},
      {"db::Box<int>::operator>>=(int)", "db::Box::operator>>="},
      {"void db::Visit::operator()<int>(int)", "db::Visit::operator()"},
      {"db::Row::operator[](unsigned long)", "db::Row::operator[]"},
      {"operator new[](unsigned long)", "operator new[]"},
      {"db::Row::operator bool() const", "db::Row::operator bool"},
      {"db::Row::operator std::__cxx11::list<int>() const", "db::Row::operator std::list"},
      {"db::operator_table::find(int)", "db::operator_table::find"},
  });
}

TEST_CASE("lambdas read the same from every tool") {
  check_names({
      {"db::scan(int)::{lambda(db::Row&)#2}::operator()(db::Row&) const", "db::scan::{lambda#2}"},
      {"db::scan(int)::'lambda0'(db::Row&)::operator()(db::Row&) const", "db::scan::{lambda#2}"},
      {"db::scan(int)::'lambda'()::__invoke()", "db::scan::{lambda#1}"},
      {"db::scan(int)::$_12::operator()() const", "db::scan::{lambda#12}"},
      {"db::<lambda(db::Row&)>::<lambda()>::operator()", "db::{lambda}::{lambda}"},
      {"<lambda()>::operator()(void) const", "{lambda}"},
      {"auto db::scan()::{lambda(auto:1)#1}::operator()<int>(int) const", "db::scan::{lambda#1}"},
  });
}

TEST_CASE("a wrapper is named for what it wraps, if that has a name") {
  check_names({
      {"std::_Function_handler<void (int, char), db::scan(int)::{lambda(int, "
       "char)#1}>::_M_invoke(std::_Any_data const&)",
       "db::scan::{lambda#1}"},
      {"std::_Function_handler<void(), db::scan(int)::<lambda()> >::_M_invoke", "db::scan::{lambda}"},
      {"std::__1::__function::__func<db::scan()::$_3, std::__1::allocator<db::scan()::$_3>, void "
       "()>::operator()()",
       "db::scan::{lambda#3}"},
      {"std::thread::_State_impl<std::thread::_Invoker<std::tuple<db::Flusher, int> > >::_M_run()",
       "db::Flusher"},
      {"pybind11::cpp_function::initialize<init_db(pybind11::module_&)::{lambda()#4}, "
       "void>(int)::{lambda(pybind11::detail::function_call&)#3}::_FUN(pybind11::detail::function_call&)",
       "init_db::{lambda#4}"},
      {"pybind11::cpp_function::initialize<pybind11::cpp_function::initialize<bool, db::Row>(bool "
       "(db::Row::*)())::{lambda(db::Row*)#1}, bool>(int)::{lambda(int)#3}::_FUN(int)",
       "pybind11::cpp_function::initialize::{lambda#1}"},
      {"std::_Function_handler<void (), void (*)()>::_M_invoke(std::_Any_data const&)",
       "std::_Function_handler::_M_invoke"},
      {"std::_Function_handler<void (), std::_Bind<void (db::Row::*(db::Row*))()> >::_M_invoke()",
       "std::_Function_handler::_M_invoke"},
      {"std::_Function_handler<void (), db::Flusher>::_M_manager()", "std::_Function_handler::_M_manager"},
      {"std::tuple<db::Row>::tuple()", "std::tuple::tuple"},
  });
}

TEST_CASE("clones, versions and glibc's aliases have the function's name") {
  check_names({
      {"db::scan(int) [clone .isra.0] [clone .cold]", "db::scan"},
      {"db::scan(int) (.cold.1)", "db::scan"},
      {"_ZN2db4scanEi.constprop.0", "db::scan"},
      {"_PyEval_EvalFrameDefault.cold", "_PyEval_EvalFrameDefault"},
      {"take_gil.lto_priv.0", "take_gil"},
      {"pthread_cond_wait@@GLIBC_2.3.2", "pthread_cond_wait"},
      {"__GI___pthread_mutex_lock", "pthread_mutex_lock"},
      {"___pthread_mutex_lock", "pthread_mutex_lock"},
      {"__GI___libc_read", "read"},
      {"__GI_abort", "abort"},
      {"__GI___assert_fail", "__assert_fail"},
      {"__libc_start_main", "__libc_start_main"},
  });
}

TEST_CASE("a name that is cut off keeps what is left") {
  check_names({
      {"db::Table::insert(std::vector<db::Row, std::alloc", "db::Table::insert"},
      {"void db::Table<std::pair<int, lo...", "db::Table"},
      {"db::Table::ins...", "db::Table::ins..."},
      {"_ZN2db5Table6insertESt6vec", "db::Table::insert"},
      {"_ZN2db5Table6ins", "db::Table::ins..."},
  });
}

TEST_CASE("other languages' symbols are readable") {
  check_names({
      {"_ZN6tokens5Vocab6encode17h0123456789abcdefE", "tokens::Vocab::encode"},
      {"_RNvNtCs1234_6tokens5vocab6encode", "tokens::vocab::encode"},
      {"<tokens::Vocab<T> as core::fmt::Debug>::fmt::h0123456789abcdef", "tokens::Vocab::fmt"},
      {"tokens::train::{{closure}}", "tokens::train::{closure}"},
      {"tokens::{impl#3}::train<u8>", "tokens::{impl#3}::train"},
      {"__pyx_pw_2db_5_fast_5Table_13insert_row", "db._fast.Table.insert_row"},
      {"__pyx_pf_2db_5Table_6__init__(__pyx_obj_2db_Table*)", "db.Table.__init__"},
      {"__pyx_fuse_1__pyx_f_2db_total", "db.total"},
      {"-[NSRunLoop runMode:beforeDate:]", "-[NSRunLoop runMode:beforeDate:]"},
      {"main.(*Server).Serve", "main.(*Server).Serve"},
      {"_Reader_next", "_Reader_next"},
  });
}

TEST_CASE("deep nesting and endless expansion are survived") {
  CHECK(function_of("db::f" + repeated("<a", 500'000) + repeated(">", 500'000) + "(int)") == "db::f");
  CHECK(function_of("db::f" + repeated("(", 500'000)) == "db::f");
  CHECK(function_of("std::thread::_State_impl<" + repeated("std::tuple<", 50'000) + "db::Job" +
                    repeated(">", 50'001) + "::_M_run()") == "db::Job");
  CHECK(function_of("_Z1f" + repeated("P", 500'000) + "i") == "f");
  std::string doubling = "_Z1f1A1BIS_S_E";
  for (const char previous : std::string_view("123456789ABCDEFGHIJKLMNOPQRSTUVWXY")) {
    doubling += std::string("S0_IS") + previous + "_S" + previous + "_E";
  }
  CHECK(function_of(doubling) == "f");
}

TEST_CASE("any sequence of a name's pieces gives a name") {
  const std::vector<std::string> pieces{"a",           "::",       "<",        ">",
                                        "(",           ")",        "{",        "}",
                                        "[",           "]",        " ",        ",",
                                        "*",           "#",        "@",        "~",
                                        "operator",    "lambda",   "'lambda'", "std::_Function_handler",
                                        "::_M_invoke", "decltype", "_ZN",      "3",
                                        "__pyx_f_",    "."};
  const auto sequences = rc::gen::container<std::vector<std::string>>(rc::gen::elementOf(pieces));
  for (uint64_t seed = 0; seed < 3000; ++seed) {
    std::string symbol = "x";
    for (const std::string& piece : sequences(rc::Random(seed), 20).value()) symbol += piece;
    CAPTURE(symbol);
    REQUIRE_FALSE(function_of(symbol).empty());
    function_of(symbol.substr(1));
  }
}

}  // namespace unknot
