# This overlay port builds the checkout that it lies in.
get_filename_component(SOURCE_PATH "${CURRENT_PORT_DIR}/../../.." ABSOLUTE)

# A DLL of Catena exports every symbol, which MSVC cannot do for thread-local variables.
if(VCPKG_TARGET_IS_WINDOWS AND NOT VCPKG_TARGET_IS_MINGW)
  vcpkg_check_linkage(ONLY_STATIC_LIBRARY)
endif()

vcpkg_check_features(OUT_FEATURE_OPTIONS features
  FEATURES c-api CATENA_C_API cuda CATENA_CUDA hdf5 CATENA_HDF5 images CATENA_IMAGES linalg CATENA_LINALG
           opencl CATENA_OPENCL pretrained CATENA_PRETRAINED tokenizers CATENA_TOKENIZERS)
vcpkg_cmake_configure(SOURCE_PATH "${SOURCE_PATH}"
  OPTIONS ${features} -DCATENA_BUILD_PROGRAMS=OFF -DCATENA_LINK_PCRE2=ON -DCATENA_MPI=OFF -DCATENA_ONEDNN=OFF)
vcpkg_cmake_install()
vcpkg_cmake_config_fixup(CONFIG_PATH lib/cmake/catena)

file(REMOVE_RECURSE "${CURRENT_PACKAGES_DIR}/debug/include" "${CURRENT_PACKAGES_DIR}/debug/share"
                    "${CURRENT_PACKAGES_DIR}/share/doc")
file(INSTALL "${CMAKE_CURRENT_LIST_DIR}/usage" DESTINATION "${CURRENT_PACKAGES_DIR}/share/${PORT}")
vcpkg_install_copyright(FILE_LIST "${SOURCE_PATH}/LICENSE")
