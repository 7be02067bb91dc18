# Each folder is one library, and links only those listed before it.
add_subdirectory(Numerics)
add_subdirectory(Runtime)
add_subdirectory(Support)
add_subdirectory(Data)
add_subdirectory(Interfaces)
add_subdirectory(Dialect)
add_subdirectory(Reference)
add_subdirectory(Onnx)
