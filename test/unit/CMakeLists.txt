add_subdirectory(Data)
add_subdirectory(Numerics)
