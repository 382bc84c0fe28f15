find_package(Threads REQUIRED)

unknot_sources(sources)
add_library(unknot_unwind STATIC ${sources})
unknot_link_modules(unknot_unwind libdw libelf libdeflate liblzma libzstd)
target_link_libraries(unknot_unwind PUBLIC unknot_system PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
