#include <fitsio.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <memory>

#include "io/file.hpp"
#include "io/image/image.hpp"
#include "reconstruction/error.hpp"

namespace tomonest::io {
namespace {

/// The first image of a file. CFITSIO serves a handle to one thread, so each read opens its own.
class FitsFile {
 public:
  explicit FitsFile(const fs::path& path) : path_(path) {
    File::open(path);
    fitsfile* file = nullptr;
    // Unlike CFITSIO's other functions, this takes no character of a name for a command.
    call([&](int* status) { fits_open_diskfile(&file, path.c_str(), READONLY, status); });
    file_.reset(file);
    for (int kind = IMAGE_HDU; kind != IMAGE_HDU || dimensions() == 0;) {
      int status = 0;
      if (fits_movrel_hdu(file, 1, &kind, &status) != 0) fail("it holds no image");
    }
  }

  ImageInfo info() const {
    ImageInfo info{.format = "FITS"};
    std::vector<LONGLONG> sides(dimensions());
    call([&](int* status) { fits_get_img_sizell(file_.get(), static_cast<int>(sides.size()), sides.data(), status); });
    for (std::size_t axis = 0; axis < sides.size(); ++axis) {
      if (axis >= 3 && sides[axis] != 1) fail(fmt::format("it has {} axes, and a stack has at most 3", sides.size()));
      if (axis < 3) info.size[axis] = sides[axis];
    }
    require_within_limits(info, path_);
    int kind = 0;
    call([&](int* status) { fits_get_img_equivtype(file_.get(), &kind, status); });
    const auto* known = std::find_if(kTypes.begin(), kTypes.end(), [&](const Type& type) { return type.kind == kind; });
    info.type = known != kTypes.end() ? known->type : PixelType::float64;
    return info;
  }

  /// CFITSIO finds that out only when it reads there.
  void require_whole() const {
    LONGLONG header = 0;
    LONGLONG start = 0;
    LONGLONG end = 0;
    call([&](int* status) { fits_get_hduaddrll(file_.get(), &header, &start, &end, status); });
    const Index size = File::open(path_).size();
    if (size < end) fail(fmt::format("the header claims {} bytes, but the file holds {}; is it cut short?", end, size));
  }

  /// The rows of a compressed tile, or 0.
  Index coded_rows() const {
    int status = 0;
    long rows = 1;
    if (fits_is_compressed_image(file_.get(), &status) == 0) return 0;
    fits_read_key_lng(file_.get(), "ZTILE2", &rows, nullptr, &status);
    return std::clamp<Index>(rows, 1, kMaxSide);
  }

  /// With BZERO and BSCALE applied.
  void read(const Box& box, PixelType type, void* out) const {
    std::vector<long> first(std::max(dimensions(), 3), 1);
    std::vector<long> last = first;
    std::vector<long> steps = first;
    for (int axis = 0; axis < 3; ++axis) {
      first[axis] = box[axis].begin + 1;
      last[axis] = box[axis].end;
    }
    const int code =
        std::find_if(kTypes.begin(), kTypes.end(), [&](const Type& known) { return known.type == type; })->code;
    call([&](int* status) {
      fits_read_subset(file_.get(), code, first.data(), last.data(), steps.data(), nullptr, out, nullptr, status);
    });
  }

 private:
  /// CFITSIO's names for an image's type and for a buffer's.
  struct Type {
    PixelType type;
    int kind, code;
  };
  static constexpr std::array kTypes{
      Type{PixelType::uint8, BYTE_IMG, TBYTE},      Type{PixelType::int8, SBYTE_IMG, TSBYTE},
      Type{PixelType::uint16, USHORT_IMG, TUSHORT}, Type{PixelType::int16, SHORT_IMG, TSHORT},
      Type{PixelType::uint32, ULONG_IMG, TUINT},    Type{PixelType::int32, LONG_IMG, TINT},
      Type{PixelType::float32, FLOAT_IMG, TFLOAT},  Type{PixelType::float64, DOUBLE_IMG, TDOUBLE}};

  struct Closer {
    void operator()(fitsfile* file) const {
      int status = 0;
      fits_close_file(file, &status);
    }
  };

  int dimensions() const {
    int count = 0;
    call([&](int* status) { fits_get_img_dim(file_.get(), &count, status); });
    return count;
  }

  template <class Call>
  void call(const Call& function) const {
    int status = 0;
    function(&status);
    if (status == 0) return;
    std::array<char, FLEN_STATUS> text{};
    fits_get_errstatus(status, text.data());
    fail(fmt::format("it cannot be read as FITS: {}", text.data()));
  }

  [[noreturn]] void fail(const std::string& message) const { throw InputError(path_.string() + ": " + message); }

  fs::path path_;
  std::unique_ptr<fitsfile, Closer> file_;
};

class FitsImage : public Image {
 public:
  FitsImage(const FitsFile& file, const fs::path& path)
      : Image(file.info(), path), path_(path), coded_rows_(file.coded_rows()) {
    file.require_whole();
  }

  void read(const Box& box, void* out) const override {
    const FitsFile file(path_);
    if (file.info().size != info().size) throw InputError(path_.string() + " has changed since it was opened");
    file.read(box, info().type, out);
  }

  Index coded_rows() const override { return coded_rows_; }
  std::vector<fs::path> files() const override { return {path_}; }

 private:
  fs::path path_;
  Index coded_rows_;
};

}  // namespace

std::unique_ptr<Image> open_fits(const fs::path& path) { return std::make_unique<FitsImage>(FitsFile(path), path); }

}  // namespace tomonest::io
