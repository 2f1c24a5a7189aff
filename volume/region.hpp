#pragma once

#include <functional>

#include "io/image/image.hpp"

// A box of a volume, and the walk through it that needs little memory.
namespace tomonest {

/// "first:last" for x, y and z. Both ends count, and either may be left out. An empty text is all of `whole`.
Box parse_region(const std::string& text, const Box& whole);
std::string format_region(const Box& region);

/// A cell that holds a grain of either image.
CellShape shared_grain(const io::Image& volume, const io::Image& other);

/// Cuts `region` into parts that suit both images, which may be one.
Tiling parts_of(const Box& region, const io::Image& volume, const io::Image& other);

/// Calls use(number) for each of the parts, on a few threads.
void for_each_part(const Tiling& parts, const std::function<void(Index)>& use);

}  // namespace tomonest
