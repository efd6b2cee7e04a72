# One library, under the name of each that it stands in for.
add_library(cuda-emulator SHARED machine.cpp kernels.cpp cublas.cpp cudnn.cpp)
target_compile_features(cuda-emulator PRIVATE cxx_std_20)
target_include_directories(cuda-emulator PRIVATE ..)
target_include_directories(cuda-emulator SYSTEM PRIVATE ${CATENA_DEVICE_INCLUDES})
target_link_libraries(cuda-emulator PRIVATE ${CMAKE_DL_LIBS})
# The checked _longjmp refuses to jump to another stack.
target_compile_options(cuda-emulator PRIVATE -U_FORTIFY_SOURCE)
catena_enable_warnings(cuda-emulator)

foreach(name cuda.so.1 nvrtc.so.12 nvrtc.so.13 cublas.so.12 cublas.so.13 cudnn.so.8 cudnn.so.9)
  file(CREATE_LINK libcuda-emulator.so ${CMAKE_CURRENT_BINARY_DIR}/lib${name} SYMBOLIC)
endforeach()

if(CATENA_WITH_NCCL AND TARGET catena::distributed)
  add_library(nccl-emulator SHARED nccl/nccl.cpp)
  target_compile_features(nccl-emulator PRIVATE cxx_std_20)
  target_include_directories(nccl-emulator PRIVATE ..)
  target_include_directories(nccl-emulator SYSTEM PRIVATE ${CATENA_DEVICE_INCLUDES})
  target_link_libraries(nccl-emulator PRIVATE cuda-emulator MPI::MPI_CXX)
  catena_enable_warnings(nccl-emulator)
  file(CREATE_LINK libnccl-emulator.so ${CMAKE_CURRENT_BINARY_DIR}/libnccl.so.2 SYMBOLIC)
endif()
