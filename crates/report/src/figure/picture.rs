//! An image with a caption.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use levelset_core::{Error, Result};
use ndarray::{Array3, Axis};
use serde::Serialize;

/// A larger image is shrunk by a whole factor, to keep the page small.
const MAX_SIDE: usize = 128;

/// An image with a caption.
#[derive(Debug, Clone)]
pub struct Picture {
    /// What stands below it.
    pub caption: String,
    /// Height × width × channels, from 0 for black to 1. Three channels or more are red, green and blue.
    pub pixels: Array3<f64>,
}

#[derive(Serialize)]
pub(super) struct Drawing<'a> {
    caption: &'a str,
    png: String,
}

impl Picture {
    pub(super) fn drawing(&self) -> Result<Drawing<'_>> {
        let (height, width, channels) = self.pixels.dim();
        let step = height.max(width).div_ceil(MAX_SIDE).max(1);
        let (colour, channels) =
            if channels >= 3 { (png::ColorType::Rgb, 3) } else { (png::ColorType::Grayscale, 1) };
        let mut levels = Vec::new();
        for band in self.pixels.axis_chunks_iter(Axis(0), step) {
            for block in band.axis_chunks_iter(Axis(1), step) {
                let means =
                    block.axis_iter(Axis(2)).take(channels).map(|own| own.sum() / own.len() as f64);
                levels.extend(means.map(|mean| (255.0 * mean).round() as u8));
            }
        }
        let mut bytes = Vec::new();
        let mut encoder = png::Encoder::new(
            &mut bytes,
            width.div_ceil(step) as u32,
            height.div_ceil(step) as u32,
        );
        encoder.set_color(colour);
        let written = encoder
            .write_header()
            .and_then(|mut writer| writer.write_image_data(&levels).and_then(|()| writer.finish()));
        written.map_err(|error| Error::External(Box::new(error)))?;
        Ok(Drawing { caption: &self.caption, png: STANDARD.encode(bytes) })
    }
}
