#include "Base/Data/Photos/PhotoFolder.h"

#include "Base/Data/NpyHeader.h"
#include "Base/Data/Photos/Transform.h"
#include "Base/Support/Error.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"

#include <set>

namespace fs = llvm::sys::fs;
using llvm::StringRef;

namespace qopt {
namespace {

/// Goes by a file's contents, since data sets hold PNGs that are named .JPEG.
llvm::Expected<bool> isPhoto(StringRef path) {
  bool isNamedSo = llvm::is_contained({".jpg", ".jpeg", ".png"},
                                      llvm::sys::path::extension(path).lower());
  char start[imageMagicBytes] = {};
  if (fs::is_regular_file(path)) {
    llvm::Expected<fs::file_t> file = fs::openNativeFileForRead(path);
    if (!file)
      return file.takeError();
    llvm::scope_exit close([&] { std::ignore = fs::closeFile(*file); });
    if (llvm::Error error = fs::readNativeFile(*file, start).takeError())
      return error;
  }
  return isNamedSo || isImage({start, sizeof(start)});
}

/// The photos in the order of torchvision's ImageFolder: those of a folder by
/// name, and then those of each of its subfolders.
struct Listing {
  llvm::Error addFolder(StringRef folder) {
    // A symbolic link may lead back up.
    fs::UniqueID identity;
    std::error_code code = fs::getUniqueID(folder, identity);
    if (!code && !ancestors.insert(identity).second)
      return llvm::Error::success();
    llvm::scope_exit leave([&] { ancestors.erase(identity); });

    std::set<std::string> files, folders;
    for (fs::directory_iterator entry(folder, code), end; !code && entry != end;
         entry.increment(code)) {
      bool isFolder = fs::is_directory(entry->path());
      if (llvm::sys::path::filename(entry->path()).starts_with("."))
        skipped += !isFolder;
      else
        (isFolder ? folders : files).insert(entry->path());
    }
    if (code)
      return cannotRead(quote(folder), llvm::errorCodeToError(code));

    for (const std::string &file : files)
      if (llvm::Error error = addFile(file))
        return error;
    for (const std::string &subfolder : folders) {
      if (llvm::Error error = ancestors.size() == 1 ? addClass(subfolder)
                                                    : addFolder(subfolder))
        return error;
    }
    return llvm::Error::success();
  }

  /// A folder with no photos, such as one that an archiver left, is no class.
  llvm::Error addClass(StringRef folder) {
    size_t before = photos.size();
    classes.push_back(llvm::sys::path::filename(folder).str());
    if (llvm::Error error = addFolder(folder))
      return error;
    if (photos.size() == before) {
      emptyFolders.push_back(classes.back());
      classes.pop_back();
    }
    return llvm::Error::success();
  }

  llvm::Error addFile(const std::string &file) {
    llvm::Expected<bool> isWanted = isPhoto(file);
    if (!isWanted)
      return cannotRead(quote(file), isWanted.takeError());
    skipped += !*isWanted;
    if (*isWanted) {
      photos.push_back(file);
      classIndices.push_back(std::ssize(classes) - 1);
    }
    return llvm::Error::success();
  }

  /// A class is its folder's name if all are numbers, and else its position.
  std::vector<int64_t> getLabels() const {
    if (llvm::is_contained(classIndices, -1))
      return {};
    std::vector<uint32_t> numbers;
    for (StringRef name : classes)
      if (name.getAsInteger(10, numbers.emplace_back()))
        return classIndices;
    std::vector<int64_t> labels = classIndices;
    for (int64_t &label : labels)
      label = numbers[label];
    return labels;
  }

  std::vector<std::string> photos;
  /// For each photo; -1 outside the subfolders.
  std::vector<int64_t> classIndices;
  std::vector<std::string> classes;
  std::vector<std::string> emptyFolders;
  int64_t skipped = 0;
  std::set<fs::UniqueID> ancestors;
};

struct Album {
  std::string header;
  uint64_t sampleBytes = 0;
  std::vector<std::string> photos;
  PhotoTransform transform;
};

class PhotoStream : public ByteStream {
public:
  explicit PhotoStream(std::shared_ptr<const Album> shared)
      : ByteStream(shared->header.size() +
                   shared->sampleBytes * shared->photos.size()),
        album(std::move(shared)),
        unread(album->header.data(), album->header.size()) {}

private:
  llvm::Expected<Tensor> load(StringRef path) const {
    auto file = llvm::MemoryBuffer::getFile(path);
    if (!file)
      return llvm::errorCodeToError(file.getError());
    llvm::Expected<Image> image = decodeImage((*file)->getBuffer());
    if (!image)
      return image.takeError();
    return album->transform.apply(*image);
  }

  bool seek(uint64_t count) override {
    if (!unread.empty() || count % album->sampleBytes != 0)
      return false;
    nextPhoto += count / album->sampleBytes;
    return true;
  }

  llvm::Expected<size_t> readSome(llvm::MutableArrayRef<char> buffer) override {
    if (unread.empty() && nextPhoto < album->photos.size()) {
      StringRef path = album->photos[nextPhoto++];
      if (llvm::Error error = load(path).moveInto(sample))
        return makeError("'{0}': {1}", path, llvm::toString(std::move(error)));
      unread = sample.getBytes();
    }
    llvm::ArrayRef<char> part = unread.take_front(buffer.size());
    llvm::copy(part, buffer.begin());
    unread = unread.drop_front(part.size());
    return part.size();
  }

  std::shared_ptr<const Album> album;
  size_t nextPhoto = 0;
  Tensor sample;
  llvm::ArrayRef<char> unread;
};

llvm::Expected<Album> makeAlbum(const std::vector<std::string> &photos,
                                llvm::ArrayRef<Port> inputs,
                                const PhotoOptions &options) {
  if (inputs.size() != 1)
    return makeError("they feed one input, but the model has {0}",
                     inputs.size());
  const Port &input = inputs.front();
  llvm::Expected<PhotoTransform> transform =
      PhotoTransform::create(options, input);
  if (!transform)
    return transform.takeError();

  Shape sample = transform->getShape();
  Shape shape = {std::ssize(photos)};
  if (input.shape.size() > sample.size()) {
    int64_t batch = input.shape.front() == anySize ? 1 : input.shape.front();
    if (std::ssize(photos) % batch != 0)
      return makeError("there are {0}, which is not a multiple of the batch of "
                       "{1} that input '{2}' expects",
                       photos.size(), batch, input.name);
    shape = {std::ssize(photos) / batch, batch};
  }
  llvm::append_range(shape, sample);
  return Album{formatNpyHeader(input.type, shape),
               countElements(sample) * getByteWidth(input.type), photos,
               std::move(*transform)};
}

std::string describe(StringRef folder, const Listing &listing,
                     const PhotoTransform &transform) {
  std::string note =
      llvm::formatv("'{0}' holds {1} photo(s)", folder, listing.photos.size());
  int64_t loose = llvm::count(listing.classIndices, -1);
  if (loose == 0)
    note += llvm::formatv(" in {0} class folder(s)", listing.classes.size());
  else if (loose < std::ssize(listing.photos))
    note += llvm::formatv(", with no labels since {0} lie outside the class "
                          "folders",
                          loose);
  if (listing.skipped > 0)
    note += llvm::formatv("; skipped {0} other file(s)", listing.skipped);
  if (loose == 0 && !listing.emptyFolders.empty())
    note += llvm::formatv("; {0} folder(s) with no photos, such as '{1}', "
                          "count as no class",
                          listing.emptyFolders.size(),
                          listing.emptyFolders.front());
  if (transform.leavesUnnormalized())
    note += "; pixels are left in [0, 1] without --preset, --mean or --std";
  return note;
}

} // namespace

llvm::Expected<std::optional<PhotoFolder>>
openPhotoFolder(StringRef folder, llvm::ArrayRef<Port> inputs,
                const PhotoOptions &options) {
  Listing listing;
  if (llvm::Error error = listing.addFolder(folder))
    return error;
  if (listing.photos.empty())
    return std::nullopt;
  std::string label = "the photos of " + quote(folder);
  llvm::Expected<Album> made = makeAlbum(listing.photos, inputs, options);
  if (!made)
    return cannotRead(label, made.takeError());
  auto album = std::make_shared<const Album>(std::move(*made));
  auto open = [album] { return std::make_unique<PhotoStream>(album); };
  return PhotoFolder{{"photos", label, open},
                     listing.getLabels(),
                     describe(folder, listing, album->transform)};
}

} // namespace qopt
