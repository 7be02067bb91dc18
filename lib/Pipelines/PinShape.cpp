#include "Pipelines/PinShape.h"

#include "Base/Support/Error.h"
#include "Base/Support/Limits.h"
#include "IR/Dialect/Diagnostics.h"
#include "IR/Dialect/Entry.h"
#include "IR/Dialect/Shapes.h"
#include "IR/Rewrite/SymbolicShapes.h"

using namespace mlir;

namespace qopt {

static std::optional<Shape> parseSizes(StringRef text) {
  Shape sizes;
  for (StringRef size : llvm::split(text, 'x'))
    if (sizes.push_back(anySize);
        size != "?" &&
        (size.getAsInteger(10, sizes.back()) || sizes.back() < 0))
      return std::nullopt;
  return sizes;
}

std::optional<Shape> findPinnedShape(ArrayRef<std::string> assignments,
                                     StringRef input) {
  for (StringRef assignment : assignments)
    if (auto [name, text] = assignment.rsplit('='); name == input)
      if (std::optional<Shape> sizes = parseSizes(text);
          sizes && !llvm::errorToBool(checkShape(*sizes)))
        return sizes;
  return std::nullopt;
}

llvm::Error pinShape(MutableArrayRef<Port> inputs, StringRef assignment) {
  auto refuse = [&](const Twine &reason) {
    return makeError("cannot apply the shape '{0}': {1}", assignment, reason);
  };
  auto [name, text] = assignment.rsplit('=');
  std::optional<Shape> pinned = parseSizes(text);
  if (!pinned)
    return refuse("expected a form such as ids=1x128");

  if (llvm::Error error = checkShape(*pinned))
    return refuse(llvm::toString(std::move(error)));

  SmallVector<StringRef> names;
  for (Port &input : inputs) {
    names.push_back(input.name);
    if (input.name != name)
      continue;
    if (!llvm::equal(input.shape, *pinned, mayEqual))
      return refuse("the input has the shape " + formatShape(input.shape));
    for (auto [size, given] : llvm::zip(input.shape, *pinned))
      if (size == anySize)
        size = given;
  }
  if (!llvm::is_contained(names, name))
    return refuse("the inputs are " + llvm::join(names, ", "));
  return llvm::Error::success();
}

LogicalResult pinShape(ModuleOp module, StringRef assignment) {
  FailureOr<func::FuncOp> function = findEntry(module);
  if (failed(function))
    return failure();
  FailureOr<Signature> signature = getSignature(*function);
  if (failed(signature))
    return failure();
  if (failed(
          report(module.getContext(), pinShape(signature->inputs, assignment))))
    return failure();
  return specializeShapes(
      *function, llvm::map_to_vector(signature->inputs, [](const Port &input) {
        return input.shape;
      }));
}

} // namespace qopt
