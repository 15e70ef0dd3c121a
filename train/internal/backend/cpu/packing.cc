#include "shapeline/train/internal/backend/cpu/packing.h"

#include <algorithm>
#include <numeric>

#include "shapeline/train/internal/backend/backend.h"

namespace shapeline::nn::internal::cpu {
namespace {

// Enough rows to repay a pass over the recurrent weights.
constexpr int64_t kTeamRows = 18;

int64_t CountTeams(int64_t rows, int64_t directions) {
  const int64_t teams = CeilDivide(rows, kTeamRows);
  // An odd number of tasks would leave one of two threads idle.
  return std::min(rows, teams + teams * directions % 2);
}

}  // namespace

Packing::Packing(const Extents& extents, int64_t directions)
    : teams_(CountTeams(extents.rows, directions)) {
  const std::vector<int64_t>& lengths = extents.lengths;
  std::vector<int64_t> order(extents.rows);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, [&](int64_t a, int64_t b) {
    return lengths[a] != lengths[b] ? lengths[a] > lengths[b] : a < b;
  });
  for (size_t i = 0; i < order.size(); ++i) {
    teams_[i % teams_.size()].rows.push_back(order[i]);
  }

  padded_places_.reserve(extents.real_places());
  int64_t seats = 0;
  for (Team& team : teams_) {
    team.first_seat = seats;
    seats += std::ssize(team.rows);
    absl::Span<const int64_t> rows = team.rows;
    for (int64_t step = 0; step < lengths[rows.front()]; ++step) {
      while (lengths[rows.back()] <= step) rows.remove_suffix(1);
      team.slices.push_back({.first = size(), .rows = std::ssize(rows)});
      for (const int64_t row : rows) {
        padded_places_.push_back(row * extents.steps + step);
      }
    }
  }
}

}  // namespace shapeline::nn::internal::cpu
