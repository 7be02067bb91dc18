add_subdirectory(Data)
add_subdirectory(Kernels)
add_subdirectory(Numerics)
add_subdirectory(Runtime)
