find_package(Threads REQUIRED)
find_package(hwy 1.0.3 REQUIRED)
find_package(fmt 9 REQUIRED)
find_package(ZLIB REQUIRED)
find_package(LibZip REQUIRED)
find_package(Iconv REQUIRED)
# Only src/data/csv and the tokenizer call utf8proc, so that other programs do not link it.
find_package(Utf8proc REQUIRED)
find_package(nlohmann_json 3 REQUIRED)
find_path(CATENA_BOOST_DIR boost/math/special_functions/polygamma.hpp REQUIRED)
find_path(CATENA_PROTOZERO_DIR protozero/pbf_writer.hpp REQUIRED)
find_path(CATENA_DLPACK_DIR dlpack/dlpack.h REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
list(FILTER sources EXCLUDE REGEX "^(c_api|distributed|pretrained)/")
if(WIN32)
  list(FILTER sources EXCLUDE REGEX "^platform/posix/")
else()
  list(FILTER sources EXCLUDE REGEX "^platform/windows/")
endif()
foreach(part CUDA:cuda/ CUDNN:cuda/cudnn NCCL:cuda/nccl OPENCL:opencl/ ONEDNN:intel64/ HDF5:hdf5/ IMAGES:images/jpeg
             IMAGES:images/png LINALG:host/lapack TOKENIZERS:unicode/regex)
  string(REPLACE ":" ";" part ${part})
  list(POP_FRONT part name)
  if(NOT CATENA_WITH_${name})
    list(FILTER sources EXCLUDE REGEX "/${part}")
  endif()
endforeach()
add_library(catena ${sources})
add_library(catena::catena ALIAS catena)
catena_set_library_properties(catena)

# A small operation passes through all the lowest layers, so they are one unit. What needs a library of its own is split
# off, so that a static link can leave it out. Highway includes a SIMD file once for each target, and NCCL's header
# brings the CUDA runtime's.
catena_compile_by_folder(catena
  JOIN "base|platform|array|interfaces|formula|kernels|autograd"
  SPLIT "platform/windows|backends/[^/]+|data/[^/]+|functions/(numeric|variants|vision)|links/variants|serializers/(formats/hdf5|pytorch)|text/generation|onnx/import/operators|onnx/import|onnx/format"
  APART "simd/|nccl")
# The SIMD kernels are too slow to test without optimization.
set(simd_sources ${sources})
list(FILTER simd_sources INCLUDE REGEX "simd/")
if(NOT MSVC)
  set_source_files_properties(${simd_sources} PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Debug>:-O1>)
endif()
# GCC's default budget for inlining runs out in units of that size.
target_compile_options(catena PRIVATE $<$<CXX_COMPILER_ID:GNU>:--param=inline-unit-growth=200>)

target_compile_features(catena PUBLIC cxx_std_20)
target_include_directories(catena
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>
  PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(catena PRIVATE Threads::Threads hwy::hwy fmt::fmt LibZip::LibZip ZLIB::ZLIB Iconv::Iconv ${CATENA_PART_LIBRARIES}
                                     Utf8proc::Utf8proc ${CMAKE_DL_LIBS} $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
target_include_directories(catena SYSTEM PRIVATE ${CATENA_PART_INCLUDES} ${CATENA_BOOST_DIR} ${CATENA_PROTOZERO_DIR}
                                                 ${CATENA_DLPACK_DIR})
target_compile_definitions(catena PRIVATE ${CATENA_PART_DEFINITIONS} CATENA_VERSION="${PROJECT_VERSION}")

# Kernels say where they fuse a multiply and an add, so that every compiler gives the same bits.
if(MSVC)
  target_compile_options(catena PRIVATE /fp:precise $<$<CXX_COMPILER_ID:Clang>:/clang:-ffp-contract=off>)
  target_compile_options(catena PUBLIC $<$<COMPILE_LANG_AND_ID:CXX,MSVC>:/Zc:preprocessor>)  # for CATENA_MEMBERS
else()
  target_compile_options(catena PRIVATE -ffp-contract=off $<$<PLATFORM_ID:Linux>:-fno-semantic-interposition>)
endif()
# On Windows, GCC aligns the stack to 16 bytes only, and yet spills wider vectors with aligned moves (its bug 54412).
if(MINGW AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  target_compile_options(catena PRIVATE -Wa,-muse-unaligned-vector-move)
endif()
# Kernels keep vectors in arrays and structs, which scalable vectors do not allow. SSSE3 is too rare to be worth its code.
target_compile_definitions(catena PRIVATE
  "HWY_DISABLED_TARGETS=(HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128|HWY_RVV|HWY_SSSE3)")
# The pools and modes are thread-local. This way to reach them saves no registers, and still works after dlopen.
if(LINUX)
  include(CheckCXXCompilerFlag)
  check_cxx_compiler_flag(-mtls-dialect=gnu2 CATENA_HAS_TLS_DESCRIPTORS)
  target_compile_options(catena PRIVATE $<$<BOOL:${CATENA_HAS_TLS_DESCRIPTORS}>:-mtls-dialect=gnu2>)
endif()
