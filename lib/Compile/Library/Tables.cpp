// Writes the records of Runtime/Plan.h as the constants of an LLVM module.

#include "Compile/Library/Contents.h"

#include "llvm/IR/Constants.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace qopt::standalone {
namespace {

class TableWriter {
public:
  TableWriter(const Contents &contents, Module &module)
      : contents(contents), module(module), builder(module.getContext()) {}

  void write(StringRef constantsPath) {
    includeConstants(constantsPath);
    std::string targets = contents.listTargets();
    const Signature &signature = contents.signature;
    Constant *model = record(
        {string(contents.name), string(targets),
         ports(signature.inputs, signature.inputHalves),
         ports(signature.outputs, signature.outputHalves),
         builder.getInt32(signature.inputs.size()),
         builder.getInt32(signature.outputs.size()), builder.getInt32(0),
         builder.getInt32(contents.hasIndependentRows),
         builder.getInt32(contents.variants.front().model.plan.states.size())});
    Constant *variants = span(contents.variants, [&](const Variant &variant) {
      return record({string(variant.target.name),
                     string(variant.target.features),
                     plan(variant.model.plan)});
    });
    GlobalVariable *library = define(record(
        {model, variants,
         string("this CPU runs none of the library's targets: " + targets),
         record({constants, builder.getInt64(contents.constants.size())}),
         builder.getInt64(contents.guardsBuffers)}));
    library->setName("qoptLibrary");
    library->setLinkage(GlobalValue::ExternalLinkage);
    library->setVisibility(GlobalValue::HiddenVisibility);
  }

private:
  /// The assembler copies the file, so weights never become IR.
  void includeConstants(StringRef path) {
    std::string assembly;
    raw_string_ostream stream(assembly);
    stream << ".pushsection .rodata.weights, \"a\"\n.balign "
           << runtime::bufferAlignment << "\nqoptWeights:\n.incbin \"";
    stream.write_escaped(path) << "\"\n.popsection\n";
    module.setModuleInlineAsm(assembly);
    constants = declare("qoptWeights");
  }

  Constant *declare(StringRef symbol) {
    return module.getOrInsertGlobal(symbol, builder.getInt8Ty());
  }

  GlobalVariable *define(Constant *value) {
    auto *global = new GlobalVariable(module, value->getType(),
                                      /*isConstant=*/true,
                                      GlobalValue::PrivateLinkage, value);
    global->setAlignment(Align(8));
    return global;
  }

  Constant *record(ArrayRef<Constant *> fields) {
    return ConstantStruct::getAnon(module.getContext(), fields);
  }

  Constant *string(StringRef text) {
    return define(ConstantDataArray::getString(module.getContext(), text));
  }

  template <typename Range, typename Convert>
  Constant *array(const Range &elements, Convert convert) {
    return define(record(map_to_vector(elements, convert)));
  }

  template <typename Range, typename Convert>
  Constant *span(const Range &elements, Convert convert) {
    return record(
        {array(elements, convert), builder.getInt64(elements.size())});
  }

  /// Every architecture lays these out as this one does.
  template <typename T>
  Constant *span(const std::vector<T> &elements) {
    static_assert(std::has_unique_object_representations_v<T>);
    ArrayRef bytes(reinterpret_cast<const uint8_t *>(elements.data()),
                   elements.size() * sizeof(T));
    return record({define(ConstantDataArray::get(module.getContext(), bytes)),
                   builder.getInt64(elements.size())});
  }

  Constant *ports(ArrayRef<Port> list, ArrayRef<runtime::Half> halves) {
    return array(seq(list.size()), [&](size_t number) {
      const Port &port = list[number];
      int64_t width =
          halves[number] == runtime::Half::None ? getByteWidth(port.type) : 2;
      Constant *shape = array(port.shape, [&](int64_t size) -> Constant * {
        return builder.getInt64(size == anySize ? -1 : size);
      });
      int64_t bytes = is_contained(port.shape, anySize)
                          ? -1
                          : countElements(port.shape) * width;
      return record({string(port.name),
                     builder.getInt32(getApiType(port.type, halves[number])),
                     builder.getInt32(port.shape.size()), shape,
                     builder.getInt64(bytes)});
    });
  }

  Constant *plan(const codegen::Plan &source, Constant *kernels = nullptr) {
    if (!kernels)
      kernels =
          span(source.kernels, [&](StringRef name) { return declare(name); });
    return record(
        {span(source.formulas), span(source.checks), span(source.buffers),
         span(source.slots), span(source.kernelSizes),
         span(source.instructions), span(source.controls),
         span(source.operands), span(source.outputs), span(source.outputSizes),
         span(source.states), span(source.stateAxes), span(source.inputRanks),
         span(source.text), kernels, constants,
         builder.getInt64(source.firstInstruction),
         span(source.bodies,
              [&](const codegen::Plan &body) { return plan(body, kernels); })});
  }

  const Contents &contents;
  Module &module;
  IRBuilder<> builder;
  Constant *constants = nullptr;
};

} // namespace

Expected<std::unique_ptr<MemoryBuffer>> compileTables(const Contents &contents,
                                                      StringRef constantsPath) {
  LLVMContext context;
  Module module("tables", context);
  TableWriter(contents, module).write(constantsPath);
  return codegen::emitObject(module, contents.variants.front().target);
}

} // namespace qopt::standalone
