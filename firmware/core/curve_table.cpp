#include "curve_table.h"

namespace looprig {

bool CurveTable::configure(const ConfigurePoint& point) {
  if (point.index >= kMaxCurvePoints) return false;
  points_[point.index] = {point.reading, point.counts};
  return true;
}

uint16_t CurveTable::convert(uint8_t first, uint8_t points, uint16_t reading) const {
  const Point* left = points_ + first;
  const Point* right = left + points - 1;
  if (reading <= left->reading) return left->counts;
  if (reading >= right->reading) return right->counts;
  // The reading stays between the two, so the width below is never 0, whatever the table holds.
  while (right - left > 1) {
    const Point* middle = left + (right - left) / 2;
    (reading < middle->reading ? right : left) = middle;
  }
  const bool rises = right->counts > left->counts;
  const uint16_t height = rises ? right->counts - left->counts : left->counts - right->counts;
  const uint16_t along = reading - left->reading;
  const uint16_t width = right->reading - left->reading;
  const uint16_t change = static_cast<uint16_t>(static_cast<uint32_t>(height) * along / width);
  return static_cast<uint16_t>(rises ? left->counts + change : left->counts - change);
}

}  // namespace looprig
