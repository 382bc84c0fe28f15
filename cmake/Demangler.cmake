# unknot::demangler: libiberty, which has no CMake package. Our build and find_package(unknot) both use this.
find_library(IBERTY_LIBRARY NAMES iberty_pic iberty)
if(IBERTY_LIBRARY AND NOT TARGET unknot::demangler)
  add_library(unknot::demangler UNKNOWN IMPORTED GLOBAL)
  set_target_properties(unknot::demangler PROPERTIES IMPORTED_LOCATION ${IBERTY_LIBRARY})
endif()
