// What the check found and the repair did, in words and as a recipe.

#ifndef QOPT_REPAIR_SUMMARY_H
#define QOPT_REPAIR_SUMMARY_H

#include "Repair/Repair.h"

#include "llvm/Support/JSON.h"

namespace qopt {

/// "the output 'y' has an SQNR of ...", for one that is not sound.
std::string describeShortfall(const OutputVerdict &output);

/// Gives whole lines, as does `summarize`, which includes them.
std::string describeChanges(const Outcome &outcome);
std::string summarize(const Outcome &outcome);

/// The figures of `summarize`. One that is not finite is null.
llvm::json::Object describeAsJson(const Outcome &outcome);

/// A recipe that gives the same model from the same data, with no search.
llvm::Expected<std::string> writeRecipe(const Outcome &outcome,
                                        const AnnotatePassOptions &options);

} // namespace qopt

#endif // QOPT_REPAIR_SUMMARY_H
