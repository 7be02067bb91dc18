#include "Compile/Library/LoadedLibrary.h"

#include "Base/Support/Error.h"
#include "Compile/Library/Contents.h"
#include "Runtime/Ports.h"

#include "llvm/BinaryFormat/Magic.h"
#include "llvm/Object/ObjectFile.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/TargetParser/Host.h"

#include <chrono>
#include <dlfcn.h>

using namespace mlir;

namespace qopt {

bool isLibraryFile(StringRef path) {
  // Reading a pipe would use its contents up.
  llvm::file_magic magic;
  return llvm::sys::fs::is_regular_file(path) &&
         !llvm::identify_magic(path, magic) &&
         magic == llvm::file_magic::elf_shared_object;
}

/// `dlopen` crashes on a file that is cut short, and calls one for another
/// architecture missing.
static llvm::Error checkLoadable(StringRef path) {
  auto file = llvm::object::ObjectFile::createObjectFile(path);
  if (!file)
    return makeError("it is damaged or cut short: {0}",
                     llvm::toString(file.takeError()));
  llvm::Triple host(llvm::sys::getProcessTriple());
  if (llvm::Triple::ArchType own = file->getBinary()->getArch();
      own != host.getArch())
    return makeError("it is for {0}, and this CPU is {1}",
                     llvm::Triple::getArchTypeName(own), host.getArchName());
  return llvm::Error::success();
}

static ArrayRef<int64_t> getShape(const qopt_port &port) {
  return ArrayRef(port.shape, port.rank);
}

static void addPorts(ArrayRef<qopt_port> ports, SmallVectorImpl<Port> &list,
                     SmallVectorImpl<runtime::Half> &halves) {
  for (const qopt_port &port : ports) {
    Shape shape(getShape(port));
    std::ranges::replace(shape, -1, anySize);
    list.push_back({port.name, standalone::apiTypes[port.type], shape});
    halves.push_back(runtime::getHalf(port.type));
  }
}

std::unique_ptr<LoadedLibrary>
LoadedLibrary::open(StringRef path, unsigned threads, MLIRContext *context) {
  std::unique_ptr<LoadedLibrary> library(new LoadedLibrary(context));
  // Without a slash, dlopen would search the system's folders.
  llvm::Error error =
      library->load((path.contains('/') ? "" : "./") + path.str(), threads);
  if (!error)
    return library;
  emitError(UnknownLoc::get(context), "cannot load '")
      << path << "': " << llvm::toString(std::move(error));
  return nullptr;
}

llvm::Error LoadedLibrary::load(const std::string &path, unsigned threads) {
  if (llvm::Error error = checkLoadable(path))
    return error;
  auto start = std::chrono::steady_clock::now();
  handle = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (!handle)
    return makeError("{0}", dlerror());
  auto find = [&]<typename Function>(Function &function, const char *name) {
    return function = reinterpret_cast<Function>(dlsym(handle, name));
  };
  if (find(api.getVersion, "qopt_api_version") &&
      api.getVersion() > QOPT_API_VERSION_LATE_OUTPUTS)
    return makeError("its API is version {0}, and this qopt knows up to "
                     "version {1}; upgrade qopt",
                     api.getVersion(), QOPT_API_VERSION_LATE_OUTPUTS);
  if (!api.getVersion || !find(api.describe, "qopt_describe") ||
      !find(api.create, "qopt_create") ||
      !find(api.setShapes, "qopt_set_shapes") || !find(api.run, "qopt_run") ||
      !find(api.getMessage, "qopt_message") ||
      !find(api.destroy, "qopt_destroy"))
    return makeError("it is not a library that 'qopt compile' wrote");
  find(api.locateOutput, "qopt_output");
  find(api.reset, "qopt_reset");
  if (llvm::Error error = toError(api.create(threads, &instance)))
    return error;
  readySeconds =
      std::chrono::duration<double>(std::chrono::steady_clock::now() - start)
          .count();

  model = api.describe(instance);
  addPorts(ArrayRef(model->inputs, model->input_count), signature.inputs,
           signature.inputHalves);
  addPorts(ArrayRef(model->outputs, model->output_count), signature.outputs,
           signature.outputHalves);
  llvm::Expected<const Target &> row = findTarget(model->target);
  if (!row)
    return row.takeError();
  target = &*row;
  return llvm::Error::success();
}

LoadedLibrary::~LoadedLibrary() {
  if (instance)
    api.destroy(instance);
  if (handle)
    dlclose(handle);
}

void LoadedLibrary::resetStates() {
  if (hasStates())
    api.reset(instance);
}

llvm::Error LoadedLibrary::toError(qopt_status status) const {
  if (status == QOPT_OK)
    return llvm::Error::success();
  return makeError("{0}", api.getMessage(instance, status));
}

LogicalResult LoadedLibrary::execute(ArrayRef<Tensor> inputs,
                                     std::vector<Tensor> &outputs,
                                     const RunHooks &) {
  SmallVector<const int64_t *> shapes;
  bool isNew = false;
  for (auto [number, input] : llvm::enumerate(inputs)) {
    shapes.push_back(input.getShape().data());
    isNew |= input.getShape() != getShape(model->inputs[number]);
  }
  // The shape of an output may follow that of a state.
  isNew |= hasStates();
  if (isNew && failed(check(toError(api.setShapes(instance, shapes.data())))))
    return failure();
  if (isNew || areLate.empty())
    areLate = llvm::map_to_vector(
        ArrayRef(model->outputs, model->output_count),
        [](const qopt_port &port) { return port.bytes < 0; });

  RunAddresses addresses(inputs);
  std::deque<Tensor> narrowed;
  for (auto [input, address, half] :
       llvm::zip(inputs, addresses.inputs, signature.inputHalves))
    if (half != runtime::Half::None) {
      char *halves = narrowed.emplace_back(ElementType::U16, input.getShape())
                         .getBytes()
                         .data();
      runtime::narrow(half, std::exchange(address, halves), input.size(),
                      halves);
    }
  outputs.resize(model->output_count);
  auto getStoredType = [&](size_t number) {
    return signature.outputHalves[number] == runtime::Half::None
               ? signature.outputs[number].type
               : ElementType::U16;
  };
  for (auto [number, output] : llvm::enumerate(outputs))
    addresses.addOutput(
        output, getStoredType(number),
        areLate[number] ? Shape{0} : Shape(getShape(model->outputs[number])));
  if (failed(check(toError(api.run(instance, addresses.inputs.data(),
                                   addresses.outputs.data())))))
    return failure();
  for (auto [number, output, half] :
       llvm::enumerate(outputs, signature.outputHalves)) {
    if (areLate[number])
      output =
          copyTensor(getStoredType(number), getShape(model->outputs[number]),
                     api.locateOutput(instance, number));
    if (half == runtime::Half::None)
      continue;
    Tensor halves =
        std::exchange(output, Tensor(ElementType::F32, output.getShape()));
    runtime::widen(half, halves.getBytes().data(), halves.size(),
                   output.getBytes().data());
  }
  return success();
}

} // namespace qopt
