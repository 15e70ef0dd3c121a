#include "shapeline/io/internal/image/exif.h"

#include <libexif/exif-data.h>

#include <cstdint>
#include <memory>
#include <string>

namespace shapeline::internal {

int ExifOrientation(std::string_view block) {
  if (!block.starts_with("Exif"))
    return ExifOrientation(std::string("Exif\0\0", 6).append(block));
  const std::unique_ptr<ExifData, void (*)(ExifData*)> exif(exif_data_new(),
                                                            exif_data_unref);
  if (exif == nullptr) return 1;
  exif_data_unset_option(exif.get(), EXIF_DATA_OPTION_FOLLOW_SPECIFICATION);
  exif_data_load_data(exif.get(),
                      reinterpret_cast<const unsigned char*>(block.data()),
                      block.size());
  const ExifEntry* entry =
      exif_content_get_entry(exif->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION);
  if (entry == nullptr) return 1;
  const ExifByteOrder order = exif_data_get_byte_order(exif.get());
  uint32_t value = 1;
  if (entry->format == EXIF_FORMAT_SHORT && entry->size >= 2) {
    value = exif_get_short(entry->data, order);
  } else if (entry->format == EXIF_FORMAT_LONG && entry->size >= 4) {
    value = exif_get_long(entry->data, order);
  }
  return value >= 1 && value <= 8 ? static_cast<int>(value) : 1;
}

}  // namespace shapeline::internal
