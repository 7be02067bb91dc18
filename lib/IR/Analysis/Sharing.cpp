#include "IR/Analysis/Sharing.h"

#include "IR/Dialect/Annotations.h"
#include "IR/Dialect/Types.h"

#include "llvm/ADT/StringMap.h"

#include <numeric>

using namespace mlir;

namespace qopt {
namespace {

constexpr unsigned none = ~0U;

std::string describe(const Site &site) {
  std::string place =
      site.use ? "operand " + std::to_string(site.use->getOperandNumber())
               : "the result";
  return place + " of " + qopt::describe(site.op);
}

/// Two specs are compatible exactly if they give the same attribute here.
Attribute getCompatibilityClass(Attribute spec) {
  if (isa<FixedSpecAttr, DynamicSpecAttr>(spec))
    return spec;
  CodesAttr codes = getSpecCodes(spec);
  auto plain = dyn_cast<PlainSpecAttr>(spec);
  // A derived zero point is 0: the middle of signed codes, the end of unsigned.
  Scheme scheme = plain                ? plain.getScheme()
                  : codes.getMin() < 0 ? Scheme::Symmetric
                                       : Scheme::Affine;
  Builder builder(spec.getContext());
  return builder.getArrayAttr(
      {codes, builder.getI64IntegerAttr(llvm::to_underlying(scheme)),
       builder.getI64IntegerAttr(getSpecAxis(spec).value_or(anySize))});
}

/// A group takes the highest of its specs: a derived one, then the later
/// method in `Method`, then the higher percentile.
std::tuple<bool, Method, double, bool> getRanking(Attribute spec) {
  auto plain = dyn_cast<PlainSpecAttr>(spec);
  if (!plain)
    return {true, Method::MinMax, 0, false};
  return {false, plain.getMethod(), plain.getRangeOptions().percentile,
          static_cast<bool>(plain.getPercentile())};
}

class Solver {
public:
  FailureOr<Sharing> solve(Operation *function) {
    collectSites(function);
    if (failed(resolveSharedSpecs()))
      return failure();
    shareImplicitly();
    if (failed(formGroups()) || failed(checkChannels()) ||
        failed(resolveDerivedSpecs()) || failed(checkDerivedCycles()))
      return failure();
    return Sharing{std::move(sites), std::move(groups)};
  }

private:
  void collectSites(Operation *function) {
    function->walk<WalkOrder::PreOrder>([&](Operation *op) {
      if (StringRef name = getSourceName(op); !name.empty())
        opsByName[name].push_back(op);
      auto add = [&](OpOperand *use, Attribute spec, int64_t key) {
        if (!spec)
          return;
        numbers[{op, key}] = sites.size();
        sites.push_back({op, use, spec, none, {}});
      };
      for (OpOperand &use : op->getOpOperands())
        add(&use, getOperandSpec(op, use.getOperandNumber()),
            use.getOperandNumber());
      add(nullptr, getResultSpec(op), resultKey);
    });
    parents.resize(sites.size());
    std::iota(parents.begin(), parents.end(), 0);
  }

  unsigned findRoot(unsigned site) {
    while (parents[site] != site)
      site = parents[site] = parents[parents[site]];
    return site;
  }

  void unite(unsigned lhs, unsigned rhs) {
    lhs = findRoot(lhs);
    rhs = findRoot(rhs);
    parents[std::max(lhs, rhs)] = std::min(lhs, rhs);
  }

  InFlightDiagnostic emitError(unsigned site) {
    return mlir::emitError(sites[site].op->getLoc()) << describe(sites[site]);
  }

  Diagnostic &attachNote(InFlightDiagnostic &error, unsigned site) {
    return error.attachNote(sites[site].op->getLoc()) << describe(sites[site]);
  }

  /// The site that `reference`, written at site `from`, names.
  FailureOr<unsigned> lookUp(unsigned from, SiteAttr reference) {
    ArrayRef<Operation *> candidates = sites[from].op;
    if (StringAttr name = reference.getOp()) {
      candidates = opsByName[name];
      if (candidates.empty())
        return emitError(from)
               << " refers to " << name << ", but no op has that name";
    }
    // The ops that one source node became all have its name.
    SmallVector<unsigned, 1> found;
    int64_t key = reference.getOperand().value_or(resultKey);
    for (Operation *op : candidates)
      if (auto entry = numbers.find({op, key}); entry != numbers.end())
        found.push_back(entry->second);
    if (found.size() == 1)
      return found[0];

    InFlightDiagnostic error = emitError(from);
    if (found.empty()) {
      error << " refers to a site that has no spec";
      error.attachNote(candidates[0]->getLoc())
          << (reference.getOperand() ? "operand " + std::to_string(key)
                                     : "the result")
          << " of " << qopt::describe(candidates[0]) << " needs one";
      return error;
    }
    error << " refers to " << reference.getOp() << ", which names several ops";
    for (unsigned site : found)
      attachNote(error, site) << " is one";
    return error;
  }

  /// Follows each chain of shared specs to the concrete spec at its end.
  LogicalResult resolveSharedSpecs() {
    origins.assign(sites.size(), none);
    std::vector<bool> visited(sites.size());
    for (unsigned start = 0; start < sites.size(); ++start) {
      SmallVector<unsigned> chain;
      unsigned site = start;
      while (origins[site] == none) {
        auto shared = dyn_cast<SharedSpecAttr>(sites[site].spec);
        if (!shared) {
          origins[site] = site;
          break;
        }
        if (visited[site])
          return reportSharedCycle({llvm::find(chain, site), chain.end()});
        visited[site] = true;
        chain.push_back(site);
        FailureOr<unsigned> target = lookUp(site, shared.getSite());
        if (failed(target))
          return failure();
        unite(site, *target);
        sites[site].why = "shared with " + describe(sites[*target]);
        site = *target;
      }
      for (unsigned link : chain)
        origins[link] = origins[site];
    }
    return success();
  }

  LogicalResult reportSharedCycle(ArrayRef<unsigned> cycle) {
    InFlightDiagnostic error = emitError(cycle.front());
    error << " is in a cycle of shared specs; give one site a spec of its own";
    for (unsigned site : cycle.drop_front())
      attachNote(error, site) << " is in the cycle";
    return error;
  }

  void shareImplicitly() {
    DenseMap<std::pair<Value, Attribute>, unsigned> firstSites;
    for (auto [number, site] : llvm::enumerate(sites)) {
      if (!allowsImplicitSharing(site.op)) {
        if (origins[number] == number)
          site.why = "its own spec, with implicit sharing off";
        continue;
      }
      Attribute spec = sites[origins[number]].spec;
      auto [first, isFirst] = firstSites.try_emplace(
          {site.getValue(), getCompatibilityClass(spec)}, number);
      if (isFirst)
        continue;
      unite(number, first->second);
      if (origins[number] == number)
        site.why = "shares implicitly with " + describe(sites[first->second]);
    }
  }

  LogicalResult formGroups() {
    for (auto [number, site] : llvm::enumerate(sites)) {
      unsigned origin = origins[number];
      // A root is the first site of its group.
      unsigned root = findRoot(number);
      if (root == number) {
        site.group = leaders.size();
        leaders.push_back(origin);
        continue;
      }
      site.group = sites[root].group;
      unsigned &leader = leaders[site.group];
      Attribute current = sites[leader].spec;
      Attribute spec = sites[origin].spec;
      if (leader != origin && isa<DerivedSpecAttr>(current) &&
          isa<DerivedSpecAttr>(spec))
        return reportConflict(leader, origin, "are derived separately");
      if (getRanking(spec) > getRanking(current))
        leader = origin;
    }
    for (unsigned leader : leaders)
      groups.push_back({sites[leader].spec, {}});
    return success();
  }

  LogicalResult reportConflict(unsigned first, unsigned second,
                               const Twine &reason) {
    InFlightDiagnostic error = emitError(second);
    error << " is tied into one group with " << describe(sites[first])
          << ", but their specs are incompatible: they " << reason;
    attachNote(error, first) << " has the spec " << sites[origins[first]].spec;
    return error;
  }

  /// The number of scales that the site needs, or none if it lacks the axis.
  std::optional<int64_t> countChannels(const Site &site) {
    std::optional<int64_t> axis = getSpecAxis(groups[site.group].spec);
    if (!axis)
      return 1;
    ArrayRef<int64_t> shape = getShape(site.getValue());
    if (*axis < 0 || *axis >= std::ssize(shape) || shape[*axis] == anySize)
      return std::nullopt;
    return shape[*axis];
  }

  LogicalResult checkChannels() {
    for (auto [number, site] : llvm::enumerate(sites))
      if (!countChannels(site))
        return emitError(number)
               << " has the shape " << formatShape(getShape(site.getValue()))
               << ", with no static axis "
               << *getSpecAxis(groups[site.group].spec);
    for (auto [number, site] : llvm::enumerate(sites)) {
      unsigned leader = leaders[site.group];
      int64_t expected = *countChannels(sites[leader]);
      if (countChannels(site) != expected)
        return reportConflict(leader, number,
                              "have " + Twine(*countChannels(site)) + " and " +
                                  Twine(expected) + " channels");
    }
    return success();
  }

  LogicalResult resolveDerivedSpecs() {
    for (auto [group, leader] : llvm::zip(groups, leaders)) {
      auto derived = dyn_cast<DerivedSpecAttr>(group.spec);
      if (!derived)
        continue;
      for (SiteAttr reference : derived.getSources()) {
        FailureOr<unsigned> source = lookUp(leader, reference);
        if (failed(source))
          return failure();
        if (isa<DynamicSpecAttr>(groups[sites[*source].group].spec))
          return emitError(leader)
                 << " cannot be derived from " << describe(sites[*source])
                 << ", whose scales are dynamic";
        int64_t channels = *countChannels(sites[*source]);
        if (channels != 1 && channels != countChannels(sites[leader]))
          return emitError(leader)
                 << " needs an axis of " << channels
                 << " channels to be derived from " << describe(sites[*source]);
        group.sources.push_back(sites[*source].group);
      }
    }
    return success();
  }

  LogicalResult checkDerivedCycles() {
    enum class State : char { New, Open, Done };
    std::vector<State> states(groups.size(), State::New);
    for (unsigned start = 0; start < groups.size(); ++start) {
      SmallVector<unsigned> path = {start};
      while (!path.empty()) {
        states[path.back()] = State::Open;
        ArrayRef<unsigned> sources = groups[path.back()].sources;
        const unsigned *next = llvm::find_if(sources, [&](unsigned source) {
          return states[source] != State::Done;
        });
        if (next == sources.end())
          states[path.pop_back_val()] = State::Done;
        else if (states[*next] == State::New)
          path.push_back(*next);
        else
          return emitError(leaders[*next])
                 << " has a scale that is derived from itself";
      }
    }
    return success();
  }

  static constexpr int64_t resultKey = INT64_MAX - 1;

  std::vector<Site> sites;
  std::vector<SharingGroup> groups;
  /// The site of each op's operand number, or of its `resultKey`.
  DenseMap<std::pair<Operation *, int64_t>, unsigned> numbers;
  llvm::StringMap<SmallVector<Operation *, 1>> opsByName;
  /// For each site: its parent in the union-find forest,
  std::vector<unsigned> parents;
  /// and the site whose concrete spec its own resolves to.
  std::vector<unsigned> origins;
  /// For each group, the site whose spec it takes.
  std::vector<unsigned> leaders;
};

} // namespace

FailureOr<Sharing> analyzeSharing(Operation *function) {
  return Solver().solve(function);
}

} // namespace qopt
