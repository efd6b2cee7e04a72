find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
find_package(hwy REQUIRED)
find_package(ZLIB REQUIRED)
find_package(fmt REQUIRED)
include(GoogleTest)

file(GLOB support CONFIGURE_DEPENDS support/*.cpp)
add_library(catena-test-support OBJECT ${support})
target_include_directories(catena-test-support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/src)
target_include_directories(catena-test-support SYSTEM PUBLIC ${CATENA_PROTOZERO_DIR} ${CATENA_DLPACK_DIR})
target_link_libraries(catena-test-support PUBLIC catena::catena GTest::gtest GTest::gmock rapidcheck hwy::hwy ZLIB::ZLIB)
target_compile_definitions(catena-test-support PUBLIC ${CATENA_DEVICE_DEFINITIONS} CATENA_TESTS_DIR="${CMAKE_CURRENT_SOURCE_DIR}")
target_precompile_headers(catena-test-support PRIVATE support/support.hpp)
catena_enable_warnings(catena-test-support)
# The time goes into compiling the tests, not into running their own code.
target_compile_options(catena-test-support PUBLIC -O0)

# As in the library, a folder is compiled as one unit.
function(catena_add_tests name)
  add_executable(${name} ${ARGN})
  # Some private headers call fmt, which a shared Catena does not pass on.
  target_link_libraries(${name} PRIVATE catena-test-support $<LINK_ONLY:fmt::fmt>)
  target_precompile_headers(${name} REUSE_FROM catena-test-support)
  catena_enable_warnings(${name})
  catena_compile_by_folder(${name})
endfunction()

file(GLOB sources CONFIGURE_DEPENDS */*.cpp)
list(FILTER sources EXCLUDE REGEX "/tests/(cuda_emulator|distributed|fuzz|support)/[^/]*$")
if(NOT TARGET catena-example-gpt2)
  list(FILTER sources EXCLUDE REGEX "/tests/examples/[^/]*$")
endif()
catena_add_tests(catena-tests ${sources})
target_link_libraries(catena-tests PRIVATE $<TARGET_NAME_IF_EXISTS:catena-example-gpt2>)
gtest_discover_tests(catena-tests NO_PRETTY_VALUES DISCOVERY_MODE PRE_TEST TEST_FILTER -SupportTable.*:Nvrtc.*:Peers/*:Opencl/*
                     PROPERTIES TIMEOUT 300)

# The tests that suit any device run in few processes, because a device takes long to start. The costs put them first.
function(catena_test_device name device)
  add_test(NAME Devices.${name} COMMAND catena-tests --gtest_brief=1 --device ${device} ${ARGN})
  set_tests_properties(Devices.${name} PROPERTIES LABELS devices SKIP_RETURN_CODE 77 TIMEOUT 1800 COST 100)
endfunction()
catena_test_device(peers native:1 --gtest_filter=Peers/*)
catena_test_device(opencl.peers opencl:0 --gtest_filter=Peers/*)
catena_test_device(opencl.table opencl:0 --gtest_filter=Table/*)
catena_test_device(opencl.others opencl:0 --gtest_filter=Kernels.*:Move.*:Clone.*:OnDevice*)
catena_test_device(opencl.tunings opencl:0 --gtest_filter=Opencl/*)
catena_test_device(intel64 intel64)
catena_test_device(intel64.without_bfloat16 intel64 --gtest_filter=OnDevice.Onednn*)
set_property(TEST Devices.intel64.without_bfloat16 PROPERTY ENVIRONMENT DNNL_MAX_CPU_ISA=AVX512_CORE)
catena_test_device(cuda cuda:0)
catena_test_device(nvrtc cpu --gtest_filter=Nvrtc.*)
set_property(TEST Devices.nvrtc PROPERTY SKIP_REGULAR_EXPRESSION "\\[  SKIPPED \\]")

# The label selects the slow tests, which `scripts/test --devices` runs. Those on the processor are quick.
set_property(TEST Devices.peers Devices.intel64 Devices.intel64.without_bfloat16 PROPERTY LABELS processor)

# The tests of the back ends include the headers of their libraries.
target_include_directories(catena-tests SYSTEM PRIVATE ${CATENA_DEVICE_INCLUDES})

if(CATENA_WITH_CUDNN)
  add_subdirectory(cuda_emulator)
  catena_test_device(emulated_cuda cuda:0
    --gtest_filter=OnDevice*:Kernels.*Matmul:Kernels.Convolution:Table/*Gradients/*convolution*:SupportTable.*-*Converts*:*Second*)
  catena_test_device(emulated_cuda.without_pools cuda:0 --gtest_filter=OnDevice.TooLarge*:OnDevice.TheSource*)
  catena_test_device(emulated_cuda.pascal cuda:0 --gtest_filter=OnDeviceSmoke*Product/*16:OnDeviceNames.*)
  set_property(TEST Devices.emulated_cuda.pascal PROPERTY ENVIRONMENT CUDA_EMULATOR_CAPABILITY=61 CATENA_TEST_REQUIRE=cuda:0)
  set_property(TEST Devices.emulated_cuda Devices.emulated_cuda.without_pools Devices.emulated_cuda.pascal
               PROPERTY ENVIRONMENT_MODIFICATION
               LD_LIBRARY_PATH=path_list_prepend:${CMAKE_CURRENT_BINARY_DIR}/cuda_emulator RC_PARAMS=set:seed=1\ max_success=40)
  set_property(TEST Devices.emulated_cuda.without_pools PROPERTY ENVIRONMENT CUDA_EMULATOR_NO_POOLS=1)
endif()

function(catena_test_script name script)
  add_test(NAME ${name} COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/programs/${script}.sh ${PROJECT_BINARY_DIR} ${ARGN})
  set_tests_properties(${name} PROPERTIES LABELS programs SKIP_RETURN_CODE 77 TIMEOUT 900 COST 50)
endfunction()

if(CATENA_BUILD_PROGRAMS)
  foreach(program train_mnist resume examples catena bench operations package headers docs devices opencl gpu_check)
    catena_test_script(Programs.${program} ${program})
  endforeach()
  set_property(TEST Programs.opencl APPEND PROPERTY LABELS devices)
endif()

if(TARGET catena::distributed)
  file(GLOB sources CONFIGURE_DEPENDS distributed/*.cpp)
  catena_add_tests(catena-distributed-tests ${sources})
  add_executable(catena-distributed-faults distributed/faults/main.cpp)
  target_compile_options(catena-distributed-faults PRIVATE -O0)
  catena_enable_warnings(catena-distributed-faults)
  foreach(target catena-distributed-tests catena-distributed-faults)
    target_link_libraries(${target} PRIVATE catena::distributed)
  endforeach()
  foreach(part 2 3 faults nccl)
    catena_test_script(Distributed.${part} distributed ${part})
    set_tests_properties(Distributed.${part} PROPERTIES LABELS distributed PROCESSORS 2)
  endforeach()
  if(CATENA_BUILD_PROGRAMS)
    catena_test_script(Programs.train_mnist_mpi train_mnist_mpi)
    set_tests_properties(Programs.train_mnist_mpi PROPERTIES PROCESSORS 2)
  endif()
endif()
