# Debian's PCRE2 has no package file for CMake.
find_library(Pcre2_LIBRARY NAMES pcre2-8 pcre2-8-static)
include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(Pcre2 REQUIRED_VARS Pcre2_LIBRARY)

if(Pcre2_FOUND AND NOT TARGET Pcre2::Pcre2)
  add_library(Pcre2::Pcre2 UNKNOWN IMPORTED)
  set_target_properties(Pcre2::Pcre2 PROPERTIES IMPORTED_LOCATION ${Pcre2_LIBRARY})
  if(WIN32 AND Pcre2_LIBRARY MATCHES "pcre2-8(-static\\.lib|\\.a)$")
    set_property(TARGET Pcre2::Pcre2 PROPERTY INTERFACE_COMPILE_DEFINITIONS PCRE2_STATIC)
  endif()
endif()
