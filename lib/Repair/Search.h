// Finds a cheap plan with which a model reaches an SQNR. docs/guides/repair.md
// gives the method.

#ifndef QOPT_REPAIR_SEARCH_H
#define QOPT_REPAIR_SEARCH_H

#include "Repair/Ladder.h"
#include "Repair/Requantizer.h"

namespace qopt {

struct Grade {
  double sqnr = 0;
  /// Whether the model passes any other test that there is.
  bool isAccepted = true;
};

struct SearchOptions {
  /// Runs a model on `samples`, and leaves in each its noise.
  std::function<mlir::FailureOr<Grade>(mlir::ModuleOp)> grade;
  llvm::ArrayRef<Sample> samples;
  AttributionOptions attribution;
  FloatPolicy floats = FloatPolicy::UnlessStated;
};

class Search {
public:
  /// `baseline` is the grade of `start`, which every plan adds to.
  Search(Requantizer &requantizer, SearchOptions options, RepairPlan start,
         Grade baseline);

  /// The cheapest plan found that is accepted and reaches `sqnr`, or else a
  /// cheap one that comes nearest. It can be called again with a higher aim.
  mlir::FailureOr<RepairPlan> reach(double sqnr);

  Grade getGrade(const RepairPlan &plan) const { return trials.at(plan).grade; }
  size_t countTrials() const { return trials.size(); }
  size_t countLayers() const { return layerCount; }

private:
  struct Trial {
    Grade grade;
    double cost = 0;
  };

  bool meets(const Grade &grade) const {
    return grade.isAccepted && grade.sqnr >= aim;
  }
  bool isMet() const;
  RepairPlan choose() const;
  mlir::LogicalResult buildLadder();
  double estimateNeededGain() const;
  mlir::FailureOr<Grade> tryOut(const RepairPlan &plan, double cost);
  mlir::FailureOr<Grade> tryOut(const RaiseSet &raises);
  bool isBetter(const RepairPlan &plan) const;
  mlir::LogicalResult adoptIfBetter(const RepairPlan &plan);
  mlir::LogicalResult tryChannels();
  mlir::LogicalResult tryDynamicScales();
  mlir::LogicalResult climb();
  mlir::LogicalResult narrow(RaiseSet best, Rung cap, double low, double high);
  mlir::LogicalResult prune(RaiseSet best);

  Requantizer &requantizer;
  SearchOptions options;
  double aim = 0;
  std::map<RepairPlan, Trial> trials;
  /// The plan that the ladder stands on.
  RepairPlan base;
  std::optional<Ladder> ladder;
  size_t ladders = 0;
  size_t layerCount = 0;
};

} // namespace qopt

#endif // QOPT_REPAIR_SEARCH_H
