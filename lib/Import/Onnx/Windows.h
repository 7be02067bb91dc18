// The attributes and the layout that convolutions and pools have in common.

#ifndef QOPT_IMPORT_ONNX_WINDOWS_H
#define QOPT_IMPORT_ONNX_WINDOWS_H

#include "Import/Onnx/Node.h"

namespace qopt::onnx_import {

mlir::Value toChannelsLast(Node &node, mlir::Value x);
mlir::Value toChannelsFirst(Node &node, mlir::Value x);

/// A list attribute of `count` numbers from `least` up, which is all `least`
/// if it is absent.
std::optional<Shape> getWindowList(Node &node, llvm::StringRef name,
                                   size_t count, int64_t least);

/// The window that the attributes describe, but for `auto_pad`. `weight` gives
/// its sizes, unless it is null.
std::optional<Window> readWindow(Node &node, mlir::Value input,
                                 mlir::Value weight);

llvm::StringRef getAutoPad(Node &node);

/// Shares `total` between both ends, as `auto_pad` says.
void splitPadding(WindowAxis &axis, int64_t total, llvm::StringRef autoPad);

/// The window of a convolution or pool over `input`, `auto_pad` included.
std::optional<Window> readPaddedWindow(Node &node, mlir::Value input,
                                       mlir::Value weight);

} // namespace qopt::onnx_import

#endif // QOPT_IMPORT_ONNX_WINDOWS_H
