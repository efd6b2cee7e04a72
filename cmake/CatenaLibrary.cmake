# How an installed file names its own folder in its search path for libraries.
if(APPLE)
  set(CATENA_ORIGIN @loader_path)
else()
  set(CATENA_ORIGIN $ORIGIN)
endif()

# On Windows, a manifest makes a program's arguments and paths UTF-8.
function(catena_add_program name)
  add_executable(${name} ${ARGN})
  if(MSVC)
    target_sources(${name} PRIVATE ${PROJECT_SOURCE_DIR}/cmake/utf8.manifest)
  elseif(WIN32)
    target_sources(${name} PRIVATE ${PROJECT_SOURCE_DIR}/cmake/utf8.rc)
  endif()
endfunction()

# What the libraries have in common.
function(catena_set_library_properties target)
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON VERSION ${PROJECT_VERSION} DEFINE_SYMBOL ""
                                             SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
  set_target_properties(${target} PROPERTIES WINDOWS_EXPORT_ALL_SYMBOLS ON)
  if(NOT MSVC)
    # A parent project without a build type would otherwise get kernels that are many times slower.
    target_compile_options(${target} PRIVATE $<$<CONFIG:>:-O3> $<$<NOT:$<BOOL:${WIN32}>>:-ffunction-sections -fdata-sections>)
  endif()
  catena_enable_warnings(${target})
endfunction()

# With CATENA_UNITY_BUILD, compiles the sources of each top-level folder as one unit. That parses the standard headers
# once, and lets the compiler inline the many small functions behind an operation. Each argument is a regular
# expression for paths:
#   JOIN   folders that form a single unit together
#   SPLIT  subfolders that are units of their own
#   APART  files that compile alone
function(catena_compile_by_folder target)
  if(NOT CATENA_UNITY_BUILD)
    return()
  endif()
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "JOIN;SPLIT;APART" "")
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source OUTPUT_VARIABLE path)
    cmake_path(RELATIVE_PATH path)
    if(arg_APART AND path MATCHES "${arg_APART}")
      continue()
    elseif(arg_SPLIT AND path MATCHES "^(${arg_SPLIT})/")
      string(MAKE_C_IDENTIFIER ${CMAKE_MATCH_1} group)
    elseif(arg_JOIN AND path MATCHES "^(${arg_JOIN})/")
      set(group joined)
    elseif(path MATCHES "^([^/]+)/")
      set(group ${CMAKE_MATCH_1})
    else()
      set(group top)
    endif()
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()
