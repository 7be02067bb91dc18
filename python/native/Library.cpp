// The C API of a compiled library, for Python. It is written against the
// limited API itself, since nanobind's stable ABI starts at Python 3.12.

#define Py_LIMITED_API 0x030B0000 // NOLINT(readability-identifier-naming)
#include <Python.h>

#include "qopt/Library.h"

#include <alloca.h>
#include <dlfcn.h>
#include <unistd.h>

namespace {

struct Library {
  PyObject base;
  void *handle;
  qopt_context *context;
  /// A child of `fork` has none of the context's threads.
  pid_t owner;
  decltype(&qopt_describe) describe;
  decltype(&qopt_set_shapes) setShapes;
  decltype(&qopt_run) run;
  decltype(&qopt_message) explain;
};

template <typename Function>
Function find(Library *self, const char *name) {
  return reinterpret_cast<Function>(dlsym(self->handle, name));
}

#define QOPT_FIND(self, name) find<decltype(&(name))>(self, #name)

PyObject *fail(const char *message) {
  PyErr_SetString(PyExc_RuntimeError, message);
  return nullptr;
}

PyObject *finish(Library *self, qopt_status status) {
  return status == QOPT_OK ? Py_NewRef(Py_None)
                           : fail(self->explain(self->context, status));
}

/// Null after an error.
Library *getOwn(PyObject *object) {
  auto *self = reinterpret_cast<Library *>(object);
  if (self->owner == getpid())
    return self;
  fail("a session does not survive fork; create one in the child");
  return nullptr;
}

PyObject *load(Library *self, const char *path, int threads) {
  self->handle = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  if (!self->handle)
    return fail(dlerror());
  auto version = QOPT_FIND(self, qopt_api_version);
  if (!version)
    return fail("it is no library that qopt compiled");
  if (version() > 2)
    return fail("a newer qopt compiled it; upgrade qopt");
  self->describe = QOPT_FIND(self, qopt_describe);
  self->setShapes = QOPT_FIND(self, qopt_set_shapes);
  self->run = QOPT_FIND(self, qopt_run);
  self->explain = QOPT_FIND(self, qopt_message);
  self->owner = getpid();
  return finish(self, QOPT_FIND(self, qopt_create)(threads, &self->context));
}

PyObject *create(PyTypeObject *type, PyObject *arguments, PyObject *) {
  const char *path = nullptr;
  int threads = 0;
  if (!PyArg_ParseTuple(arguments, "yi", &path, &threads))
    return nullptr;
  PyObject *self = PyType_GenericAlloc(type, 0);
  PyObject *none =
      self ? load(reinterpret_cast<Library *>(self), path, threads) : nullptr;
  Py_XDECREF(none ? none : self);
  return none ? self : nullptr;
}

void destroy(PyObject *object) {
  auto *self = reinterpret_cast<Library *>(object);
  if (self->context && self->owner == getpid())
    QOPT_FIND(self, qopt_destroy)(self->context);
  if (self->handle)
    dlclose(self->handle);
  PyTypeObject *type = Py_TYPE(object);
  PyObject_Free(object);
  Py_DECREF(type);
}

PyObject *listPorts(const qopt_port *ports, int count) {
  PyObject *list = PyList_New(count);
  for (int number = 0; list && number < count; ++number) {
    const qopt_port &port = ports[number];
    PyObject *shape = PyTuple_New(port.rank);
    for (int axis = 0; shape && axis < port.rank; ++axis)
      PyTuple_SetItem(shape, axis, PyLong_FromLongLong(port.shape[axis]));
    PyList_SetItem(list, number,
                   Py_BuildValue("yiN", port.name, port.type, shape));
  }
  return list;
}

PyObject *describe(PyObject *object, PyObject *) {
  auto *self = reinterpret_cast<Library *>(object);
  const qopt_model *model = self->describe(self->context);
  // A library without this function has no such field either.
  int states = dlsym(self->handle, "qopt_reset") ? model->state_count : 0;
  return Py_BuildValue("NNi", listPorts(model->inputs, model->input_count),
                       listPorts(model->outputs, model->output_count), states);
}

/// Holds the memory of a list of contiguous arrays.
struct Views {
  Views(const Views &) = delete;
  Views &operator=(const Views &) = delete;
  explicit Views(Py_buffer *room) : buffers(room) {}
  ~Views() {
    while (count > 0)
      PyBuffer_Release(&buffers[--count]);
  }

  bool take(PyObject *list, int expected, int flags) {
    if (PyList_Size(list) != expected)
      return fail("the model has another number of ports");
    for (int number = 0; number < expected; ++number, ++count)
      if (PyObject_GetBuffer(PyList_GetItem(list, number), &buffers[count],
                             flags) != 0)
        return false;
    return true;
  }

  Py_buffer *buffers;
  int count = 0;
};

#define QOPT_ON_STACK(Type, count)                                             \
  (static_cast<Type *>(alloca(((count) + 1) * sizeof(Type))))

PyObject *setShapes(PyObject *object, PyObject *inputs) {
  static_assert(sizeof(Py_ssize_t) == sizeof(int64_t));
  Library *self = getOwn(object);
  if (!self)
    return nullptr;
  const qopt_model *model = self->describe(nullptr);
  Views views(QOPT_ON_STACK(Py_buffer, model->input_count));
  if (!views.take(inputs, model->input_count, PyBUF_ND))
    return nullptr;
  auto *shapes = QOPT_ON_STACK(const int64_t *, model->input_count);
  for (int number = 0; number < views.count; ++number) {
    if (views.buffers[number].ndim != model->inputs[number].rank)
      return fail("an input has the wrong number of axes");
    shapes[number] = views.buffers[number].shape;
  }
  return finish(self, self->setShapes(self->context, shapes));
}

PyObject *run(PyObject *object, PyObject *arguments) {
  Library *self = getOwn(object);
  PyObject *inputs = nullptr, *outputs = nullptr;
  if (!self || !PyArg_UnpackTuple(arguments, "run", 2, 2, &inputs, &outputs))
    return nullptr;
  const qopt_model *model = self->describe(self->context);
  int first = model->input_count, count = first + model->output_count;
  Views views(QOPT_ON_STACK(Py_buffer, count));
  if (!views.take(inputs, first, PyBUF_SIMPLE) ||
      !views.take(outputs, model->output_count, PyBUF_WRITABLE))
    return nullptr;
  auto *addresses = QOPT_ON_STACK(void *, count);
  for (int number = 0; number < count; ++number) {
    addresses[number] = views.buffers[number].buf;
    if (views.buffers[number].len < (number < first
                                         ? model->inputs[number]
                                         : model->outputs[number - first])
                                        .bytes)
      return fail("an array is smaller than its port");
  }
  PyThreadState *interpreter = PyEval_SaveThread();
  qopt_status status = self->run(self->context, addresses, addresses + first);
  PyEval_RestoreThread(interpreter);
  return finish(self, status);
}

PyObject *copyOutput(PyObject *object, PyObject *index) {
  auto *self = reinterpret_cast<Library *>(object);
  const qopt_model *model = self->describe(self->context);
  Py_ssize_t number = PyLong_AsSsize_t(index);
  auto locate = QOPT_FIND(self, qopt_output);
  if (!locate || number < 0 || number >= model->output_count)
    return fail("the model has no such output");
  return PyByteArray_FromStringAndSize(
      static_cast<const char *>(
          locate(self->context, static_cast<int>(number))),
      model->outputs[number].bytes);
}

PyObject *reset(PyObject *object, PyObject *) {
  auto *self = reinterpret_cast<Library *>(object);
  auto clear = QOPT_FIND(self, qopt_reset);
  return finish(self, clear ? clear(self->context) : QOPT_OK);
}

} // namespace

// NOLINTNEXTLINE(readability-identifier-naming,bugprone-reserved-identifier)
PyMODINIT_FUNC PyInit__library() {
  static PyMethodDef methods[] = {{"describe", describe, METH_NOARGS, nullptr},
                                  {"set_shapes", setShapes, METH_O, nullptr},
                                  {"run", run, METH_VARARGS, nullptr},
                                  {"copy_output", copyOutput, METH_O, nullptr},
                                  {"reset", reset, METH_NOARGS, nullptr},
                                  {}};
  static PyType_Slot slots[] = {
      {Py_tp_new, reinterpret_cast<void *>(create)},
      {Py_tp_dealloc, reinterpret_cast<void *>(destroy)},
      {Py_tp_methods, methods},
      {}};
  static PyType_Spec spec = {"qopt._library.Library", sizeof(Library), 0,
                             Py_TPFLAGS_DEFAULT, slots};
  static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "qopt._library",
                                   nullptr, -1};
  PyObject *module = PyModule_Create(&definition),
           *type = PyType_FromSpec(&spec);
  if (!module || !type || PyModule_AddObjectRef(module, "Library", type) != 0)
    Py_CLEAR(module);
  Py_XDECREF(type);
  return module;
}
