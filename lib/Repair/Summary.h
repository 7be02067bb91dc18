// What the check found and the repair did, in words and as a recipe.

#ifndef QOPT_REPAIR_SUMMARY_H
#define QOPT_REPAIR_SUMMARY_H

#include "Repair/Repair.h"

namespace qopt {

/// "the output 'y' has an SQNR of ...", for one that is not sound.
std::string describeShortfall(const OutputVerdict &output);

/// These two give whole lines, and the second has the first in it.
std::string describeChanges(const Outcome &outcome);
std::string summarize(const Outcome &outcome);

/// With the same data, it gives the same model with no search.
llvm::Expected<std::string> writeRecipe(const Outcome &outcome,
                                        const AnnotatePassOptions &options);

} // namespace qopt

#endif // QOPT_REPAIR_SUMMARY_H
