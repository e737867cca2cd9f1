// Pango, which sets a line of text in any script with the machine's fonts.
#pragma once

#include <pango/pangocairo.h>

// Draws the text into a mask of zeros, with one byte for each pixel and a width that is a multiple of 4. Text that is
// too long ends in an ellipsis. Returns the width that it takes.
static inline int shim_draw_text(const char *text, unsigned char *mask, int width, int height) {
  cairo_surface_t *surface = cairo_image_surface_create_for_data(mask, CAIRO_FORMAT_A8, width, height, width);
  cairo_t *context = cairo_create(surface);
  PangoLayout *layout = pango_cairo_create_layout(context);
  PangoFontDescription *font = pango_font_description_from_string("Sans");
  pango_font_description_set_absolute_size(font, height * 0.7 * PANGO_SCALE);
  pango_layout_set_font_description(layout, font);
  pango_layout_set_single_paragraph_mode(layout, TRUE);
  pango_layout_set_auto_dir(layout, FALSE);
  pango_layout_set_width(layout, width * PANGO_SCALE);
  pango_layout_set_ellipsize(layout, PANGO_ELLIPSIZE_END);
  pango_layout_set_text(layout, text, -1);
  int used_width, used_height;
  pango_layout_get_pixel_size(layout, &used_width, &used_height);
  cairo_move_to(context, 0, (height - used_height) / 2);
  pango_cairo_show_layout(context, layout);
  pango_font_description_free(font);
  g_object_unref(layout);
  cairo_destroy(context);
  cairo_surface_destroy(surface);
  return used_width;
}
