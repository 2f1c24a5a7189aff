#pragma once

#include <array>
#include <string>

#include "io/config/config.hpp"
#include "io/formats/mrc.hpp"
#include "io/formats/vgi.hpp"
#include "io/scanner/rtk.hpp"
#include "io/scanner/vendors.hpp"
#include "io/text/table.hpp"
#include "io/text/text_file.hpp"

namespace tomonest::test {

/// One valid sample for each parser.
inline constexpr std::array kSamples{
    "angle;time\n0,5;1\n1,5;2\n", "0 -200 0 0 200 0 1 0 0 0 0 1\n200 0 0 -200 0 0 0 1 0 0 0 1\n",
    "projections: {files: \"a\\b*.tif\", crop: {rows: [1, 5]}}\ngeometry:\n  beam: parallel\n  angles_deg: [1, "
    "2]\nvolume: &v {size: [1, 2, 3]}\n",
    "<RTKThreeDCircularGeometry version=\"3\"><SourceToDetectorDistance>9</SourceToDetectorDistance>\n"
    "<Projection><GantryAngle>1</GantryAngle></Projection></RTKThreeDCircularGeometry>",
    "[XTekCT]\nName=a\nUnits=mm\nSrcToObject=70\nSrcToDetector=900\nDetectorPixelSizeX=0.2\nProjections=9\nAngularStep="
    "40\n",
    "[Acquisition]\nFilename Prefix=a_\nFilename Index Length=4\nObject to Source (mm)=9\nCamera to Source "
    "(mm)=20\nImage Pixel Size (um)=5\nRotation Step (deg)=1\n",
    "[Geometry]\nFDD=800\nFOD=50\nVoxelSizeX=0.01\ncy=5\n[CT]\nNumberImages=9\nRotationSector=360\nType=4\n",
    "[CT-parameters IN]\nSOD=\"50\"\nSDD=\"400\"\nPixel size=\"0.1\"\nVC=\"5\"\n[A]\nCT stop angle=\"360\"\n",
    "0.5 -1\n2 0.25\n",
    // The start of an MRC header, with a dot for each zero byte.
    "\x05...\x04...\x03...\x02...",
    "{volume1}\n[file1]\nSize = 8 6 4\nDatatype = float\nBitsPerElement = 32\n[geometry]\nresolution = 1 1 1\nunit = "
    "mm\n",
    "view\n3,00\n10,00\n"};

inline std::string mrc_header(std::string start) {
  std::replace(start.begin(), start.end(), '.', '\0');
  start.resize(io::kMrcHeaderBytes);
  return start;
}

/// Runs parser `which` on `bytes`. It may throw an InputError and nothing else, and a draft must be valid YAML.
/// Returns whether the bytes were accepted.
inline bool parse(std::size_t which, std::string_view bytes) {
  const std::string text = io::as_utf8(io::decode_text(std::string(bytes)));
  const fs::path path = "/nonexistent/scan";
  io::Draft draft(path);
  try {
    switch (which) {
      case 0: return !io::parse_angles(text, "angles").empty();
      case 1: return !io::parse_vectors(text, "vectors").empty();
      case 2: return !io::Config(io::Document(io::decode_text(std::string(bytes)), path)).projections.files.empty();
      case 3: return !io::parse_rtk(std::string(bytes), "rtk").empty();
      case 8: return !io::parse_shifts(text, "shifts").shifts.empty();
      case 9: return io::parse_mrc(mrc_header(std::string(bytes)), path).info.frame_bytes() > 0;
      case 10: return io::parse_vgi(text, path).info.frame_bytes() > 0;
      case 11: return !io::parse_view_numbers(text, "views").empty();
      default:
        std::array{io::draft_nikon, io::draft_bruker, io::draft_waygate, io::draft_tescan}.at(which - 4)(
            io::Ini(text, "ini"), path, draft);
    }
  } catch (const InputError&) {
    return false;
  }
  return io::Document(draft.text(), path).root().items.size() == 3;
}

}  // namespace tomonest::test
