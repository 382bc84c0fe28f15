#include "core/names/name_tokens.h"

#include <algorithm>
#include <array>

namespace unknot {
namespace {

using Kind = NameToken::Kind;

constexpr std::string_view opening = "([{<";
constexpr std::string_view closing = ")]}>";

bool is_word_character(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_' || c == '$' ||
         c == '.' || static_cast<unsigned char>(c) >= 0x80;
}

size_t operator_sign_length(std::string_view text) {
  // LLVM prints operator< of a template as "operator<<int>".
  if (text.starts_with("<<") && text.size() > 2 && is_word_character(text[2]) && text[2] != '.') return 1;
  constexpr auto signs = std::to_array<std::string_view>(
      {"<=>", "<<=", ">>=", "->*", "()", "[]", "->", "<<", ">>", "<=", ">=", "==", "!=",
       "&&",  "||",  "++",  "--",  "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^="});
  for (const std::string_view sign : signs) {
    if (text.starts_with(sign)) return sign.size();
  }
  return !text.empty() && std::string_view("+-*/%^&|~!=<>,").find(text.front()) != text.npos ? 1 : 0;
}

NameToken first_token(std::string_view text) {
  const auto token = [&](Kind kind, size_t length) {
    return NameToken{.kind = kind, .text = text.substr(0, length)};
  };
  if (text.starts_with("::")) return token(Kind::scope, 2);
  if (text.starts_with("->")) return token(Kind::other, 2);
  if (text.starts_with("'lambda") || text.starts_with("'unnamed")) {
    const size_t quote = text.substr(0, 24).find('\'', 1);
    if (quote != text.npos) return token(Kind::word, quote + 1);
  }
  if (is_word_character(text.front()) || text.front() == '~') {
    const auto length =
        static_cast<size_t>(std::find_if_not(text.begin() + 1, text.end(), is_word_character) - text.begin());
    if (text.substr(0, length) != "operator") return token(Kind::word, length);
    return token(Kind::operator_name, length + operator_sign_length(text.substr(length)));
  }
  return token(opening.find(text.front()) != text.npos ? Kind::open : Kind::other, 1);
}

// Template arguments can hold expressions: "(N)<(4)" from gcc, "N < 4" and "1 << N" from LLVM.
bool is_less_than(const std::vector<NameToken>& before, std::string_view after) {
  if (after.starts_with(' ') || after.starts_with('=') || after.starts_with("< ")) return true;
  if (before.empty()) return false;
  const NameToken& last = before.back();
  return last.text == ")" || (last.kind == Kind::other && last.text == "<") ||
         (last.text == ">" && (after.starts_with('(') || after.starts_with("<(")));
}

// gcc's "enable_if<(N)>(2)>", but not "f<(1)+(2)>(int)": after a right operand, the arguments go on.
bool is_greater_than(const std::vector<NameToken>& before, std::string_view after) {
  constexpr size_t longest_operand = 256;
  if (before.empty() || before.back().text != ")") return false;
  if (after.starts_with("=(") || after.starts_with(">(")) after.remove_prefix(1);
  if (!after.starts_with('(')) return false;
  after = after.substr(0, longest_operand);
  size_t depth = 0;
  for (size_t at = 0; at + 1 < after.size(); ++at) {
    if (after[at] == '(') ++depth;
    if (after[at] == ')' && --depth == 0) return after[at + 1] == '>' || after[at + 1] == ',';
  }
  return false;
}

class Brackets {
 public:
  explicit Brackets(std::vector<NameToken>& tokens) : tokens_(tokens) {}

  void open(size_t index) { open_.push_back(index); }

  void close(size_t index, char bracket) {
    // A '<' that is still open when its surroundings close was a comparison.
    while (bracket != '<' && !open_.empty() && tokens_[open_.back()].opens('<')) {
      tokens_[open_.back()].kind = Kind::other;
      open_.pop_back();
    }
    if (open_.empty() || !tokens_[open_.back()].opens(bracket)) return;
    tokens_[open_.back()].next = index + 1;
    open_.pop_back();
  }

  void finish() {
    for (const size_t index : open_) tokens_[index].next = tokens_.size() + 1;
  }

 private:
  std::vector<NameToken>& tokens_;
  std::vector<size_t> open_;
};

}  // namespace

std::vector<NameToken> tokenize_name(std::string_view name) {
  std::vector<NameToken> tokens;
  Brackets brackets(tokens);
  for (size_t spaces = 0; (spaces = name.find_first_not_of(' ')) != name.npos;) {
    NameToken token = first_token(name.substr(spaces));
    name.remove_prefix(spaces + token.text.size());
    const size_t index = tokens.size();
    token.after_space = spaces > 0;
    token.next = index + 1;
    if (token.opens('<') && is_less_than(tokens, name)) token.kind = Kind::other;
    const bool compares = token.text == ">" && is_greater_than(tokens, name);
    if (compares && name.starts_with('>')) name.remove_prefix(1);  // A shift.
    tokens.push_back(token);
    if (compares) continue;
    if (token.kind == Kind::open) {
      brackets.open(index);
    } else if (const size_t bracket = closing.find(token.text.front()); bracket != closing.npos) {
      brackets.close(index, opening[bracket]);
    }
  }
  brackets.finish();
  return tokens;
}

}  // namespace unknot
