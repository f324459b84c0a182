#include "agent/memory/site_table.h"

#include <algorithm>

#include "agent/trace/arena.h"
#include "jvmtap/wire/v1/fields.h"

namespace jvmtap::agent {
namespace {

constexpr uint64_t kCountScale = 256;
constexpr size_t kSiteProbes = 64;

}  // namespace

// Racing threads may each make a site for one key, which the daemon merges.
uint32_t SiteTable::IndexOf(uint32_t stack, uint64_t origin) {
  const uint64_t hash = MixHash(MixHash(0, stack), origin);
  for (size_t probe = 0; probe < kSiteProbes; ++probe) {
    const auto index = static_cast<uint32_t>(1 + (hash + probe) % (kSites - 1));
    Site& site = sites_[index];
    State state = kFree;
    if (site.state.compare_exchange_strong(state, kClaimed)) {
      site.stack = stack;
      site.origin = origin;
      site.state = kReady;
      return index;
    }
    if (state == kReady && site.stack == stack && site.origin == origin) return index;
  }
  return 0;
}

SampleWeight SiteTable::Add(uint32_t stack, uint64_t origin, uint64_t size_bytes,
                            uint64_t weight_bytes) {
  const SampleWeight sample{
      weight_bytes,
      static_cast<uint32_t>(weight_bytes * kCountScale / std::max<uint64_t>(size_bytes, 1)),
      IndexOf(stack, origin)};
  Site& site = sites_[sample.site];
  ++site.samples;
  site.allocated_bytes += sample.bytes;
  site.allocated_count += sample.count;
  site.live_bytes += sample.bytes;
  site.live_count += sample.count;
  site.changed = true;
  return sample;
}

void SiteTable::Remove(const SampleWeight& sample) {
  Site& site = sites_[sample.site];
  site.live_bytes -= sample.bytes;
  site.live_count -= sample.count;
  site.changed = true;
}

bool SiteTable::TryClear() {
  if (visitors_ != 0) return false;
  sites_.Clear();
  untracked_ = 0;
  return true;
}

void SiteTable::Report(bool all,
                       const std::function<void(uint64_t, protozero::pbf_writer&)>& describe,
                       FrameBuilder& report) {
  namespace field = fields::SampledSite;
  protozero::pbf_writer writer = report.writer();
  writer.add_uint64(fields::Allocations::untracked, untracked_);
  for (uint32_t index = 0; index < kSites; ++index) {
    Site& site = sites_[index];
    if (site.samples == 0 || !(site.changed.exchange(false) || all)) continue;
    protozero::pbf_writer sampled(writer, fields::Allocations::sites);
    sampled.add_uint32(field::index, index);
    sampled.add_uint32(field::stack, site.stack);
    if (index != 0) describe(site.origin, sampled);
    sampled.add_uint64(field::live_bytes, site.live_bytes);
    sampled.add_uint64(field::live_count, (site.live_count + kCountScale / 2) / kCountScale);
    sampled.add_uint64(field::samples, site.samples);
    sampled.add_uint64(field::allocated_bytes, site.allocated_bytes);
    sampled.add_uint64(field::allocated_count,
                       (site.allocated_count + kCountScale / 2) / kCountScale);
  }
}

}  // namespace jvmtap::agent
