// What each stage of the back end works on.

#ifndef QOPT_COMPILE_FORMS_UNIT_H
#define QOPT_COMPILE_FORMS_UNIT_H

#include "Base/Target/Target.h"
#include "IR/Analysis/SizeAnalysis.h"

namespace qopt::codegen {

/// A legalized graph, with the formulas for its sizes.
struct Unit {
  mlir::Block &getGraph() const { return sizes.getGraph(); }
  Extents getExtents(mlir::Value tensor) const {
    return sizes.getExtents(tensor);
  }
  Extent countElements(mlir::Value tensor) const {
    return multiply(getExtents(tensor));
  }

  const Target &target;
  SizeAnalysis &sizes;
};

} // namespace qopt::codegen

#endif // QOPT_COMPILE_FORMS_UNIT_H
