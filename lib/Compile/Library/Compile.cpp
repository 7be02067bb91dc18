#include "Compile/Library/Compile.h"

#include "Base/Support/Error.h"
#include "Base/Support/OutputFile.h"
#include "Compile/Library/Contents.h"
#include "Compile/Pipeline/FusedModel.h"
#include "IR/Analysis/Batching.h"
#include "IR/Dialect/Annotations.h"
#include "IR/Dialect/Constants.h"
#include "IR/Dialect/Diagnostics.h"
#include "Runtime/Memory.h"

#include "llvm/Support/Path.h"
#include "llvm/TargetParser/Host.h"

using namespace mlir;
using llvm::Triple;

namespace qopt {
namespace standalone {

int64_t ConstantImage::place(Value constant) {
  StringRef contents =
      llvm::toStringRef(viewConstant(constant, expanded.emplace_back()));
  auto [entry, isNew] = offsets.try_emplace(contents, bytes);
  if (isNew)
    bytes += runtime::roundUp(contents.size(), runtime::bufferAlignment);
  else
    expanded.pop_back();
  return entry->second;
}

void ConstantImage::write(raw_ostream &stream) const {
  for (auto [contents, offset] : offsets)
    (stream << contents)
        .write_zeros(-contents.size() % runtime::bufferAlignment);
}

std::string Contents::listTargets() const {
  auto getName = [](const Variant &variant) { return variant.target.name; };
  return llvm::join(llvm::map_range(variants, getName), ",");
}

static llvm::Error chooseNames(StringRef path, Contents &contents) {
  StringRef name = llvm::sys::path::filename(path);
  contents.fileName = name;
  size_t suffix = name.ends_with(".so") ? name.size() - 3 : name.rfind(".so.");
  name = name.take_front(suffix);
  name.consume_front("lib");
  if (suffix == StringRef::npos || name.empty())
    return makeError("cannot write '{0}': a library needs a name such as "
                     "libNAME.so",
                     path);
  contents.name = name;
  contents.prefix = (llvm::isAlpha(name.front()) ? "" : "model_") + name.str();
  std::ranges::replace_if(contents.prefix, std::not_fn(llvm::isAlnum), '_');
  return llvm::Error::success();
}

/// From the fastest to the slowest. The portable target takes the architecture
/// of the others, or else this machine's.
static llvm::Expected<std::vector<Target>> chooseTargets(StringRef names) {
  SmallVector<const Target *> rows;
  for (StringRef name : llvm::split(names, ',')) {
    llvm::Expected<const Target &> row = findTarget(name.trim());
    if (!row)
      return row.takeError();
    rows.push_back(&*row);
  }
  llvm::sort(rows, std::greater());
  rows.erase(llvm::unique(rows), rows.end());

  Triple::ArchType architecture = rows.front()->architecture;
  if (architecture == Triple::UnknownArch)
    architecture = Triple(llvm::sys::getProcessTriple()).getArch();
  std::vector<Target> targets;
  for (const Target *row : rows) {
    if (!llvm::is_contained({architecture, Triple::UnknownArch},
                            row->architecture))
      return makeError("one library cannot hold both '{0}' and '{1}', which "
                       "are for different architectures",
                       row->name, rows.front()->name);
    targets.emplace_back(*row).architecture = architecture;
  }
  return targets;
}

static llvm::Error writeFiles(const Contents &contents, StringRef path) {
  SmallString<128> header = llvm::sys::path::parent_path(path);
  llvm::sys::path::append(header, contents.name + ".h");
  // The header is kept only once the library is whole, and the reverse.
  return writeFile(path, [&](raw_ostream &library) -> llvm::Error {
    if (llvm::Error error = linkLibrary(contents, library))
      return error;
    return writeFile(header, [&](raw_ostream &stream) {
      writeHeader(contents, stream);
      return llvm::Error::success();
    });
  });
}

} // namespace standalone

LogicalResult compileLibrary(ModuleOp module, StringRef path,
                             const LibraryOptions &options) {
  Location nowhere = UnknownLoc::get(module.getContext());
  auto check = [&](llvm::Error error) {
    return report(nowhere, std::move(error));
  };
  StringRef names = options.targets;
  if (names.empty()) {
    auto recorded = module->getAttrOfType<StringAttr>(attr::target);
    names = recorded ? recorded.getValue() : "host";
  }
  standalone::Contents contents{.guardsBuffers = options.guardsBuffers};
  std::vector<Target> targets;
  if (failed(check(chooseNames(path, contents))) ||
      failed(check(standalone::chooseTargets(names).moveInto(targets))))
    return failure();
  if (options.targets.empty() && targets[0].features.empty())
    emitRemark(nowhere, portableTargetRemark);

  for (const Target &target : targets) {
    FailureOr<FusedModel> model = FusedModel::create(module, target.name);
    if (failed(model))
      return failure();
    contents.signature = model->signature;
    contents.hasIndependentRows = !model->function->hasAttr(attr::state) &&
                                  hasIndependentRows(model->function);

    auto place = [&](Value constant) {
      return contents.constants.place(constant);
    };
    FailureOr<CompiledModel> compiled = CompiledModel::create(
        *model->module, {&target}, place, (target.name + ".").str());
    if (failed(compiled))
      return failure();
    contents.variants.push_back({target, std::move(*compiled)});
  }
  return check(writeFiles(contents, path));
}

LogicalResult writeKernels(ModuleOp module, StringRef path, StringRef target,
                           codegen::Listing listing) {
  if (target.contains(','))
    return emitError(UnknownLoc::get(module.getContext()),
                     "a listing is for one target, not for '")
           << target << "'";
  FailureOr<FusedModel> model = FusedModel::create(module, target);
  ModuleOp kernels =
      failed(model) ? ModuleOp() : runBackEnd(*model->module, {});
  std::string text;
  llvm::raw_string_ostream stream(text);
  if (!kernels ||
      failed(codegen::writeListing(kernels, *model->target, listing, stream)))
    return failure();
  return report(module.getContext(), writeFile(path, [&](raw_ostream &file) {
                  file << text;
                  return llvm::Error::success();
                }));
}

LogicalResult compileLibrary(ModuleOp module, StringRef path,
                             StringRef targets) {
  return compileLibrary(module, path, LibraryOptions{targets.str()});
}

} // namespace qopt
