# Sets the warnings of one of Catena's own targets, and what its compiler needs to accept the sources.
function(catena_enable_warnings target)
  if(MSVC)
    # The two warnings are about GCC's pragmas and attributes.
    target_compile_options(${target} PRIVATE /W3 /wd4068 /wd5030 /bigobj /permissive- /utf-8 $<$<BOOL:${CATENA_WERROR}>:/WX>)
    target_compile_definitions(${target} PRIVATE NOMINMAX _CRT_SECURE_NO_WARNINGS)
    return()
  elseif(MINGW)
    target_compile_options(${target} PRIVATE -Wa,-mbig-obj)
  endif()
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wnon-virtual-dtor
                                           -Woverloaded-virtual $<$<BOOL:${CATENA_WERROR}>:-Werror>)
  # GCC 12 sees overlapping copies in plain std::string concatenation (its bug 105329).
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
    target_compile_options(${target} PRIVATE -Wno-restrict)
  endif()
endfunction()

# Compiles a target at a lower level of optimization, such as 0 or 1, to save time.
function(catena_optimize_less target scope level)
  if(NOT MSVC)
    target_compile_options(${target} ${scope} -O${level})
  endif()
endfunction()
