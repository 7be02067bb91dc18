// ONNX's protobuf classes. They are slow to compile, so few files include them.

#ifndef QOPT_IMPORT_ONNX_SCHEMA_H
#define QOPT_IMPORT_ONNX_SCHEMA_H

// The names that the system's library was built with.
#define ONNX_ML 1
#define ONNX_NAMESPACE onnx

#include <onnx/onnx_pb.h>

#endif // QOPT_IMPORT_ONNX_SCHEMA_H
