//! The short form of a model in a link: its JSON as an LZ4 block, in unpadded base64url.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use lz4_flex::block;

use crate::import::MAX_KEPT_BYTES;

pub fn pack(json: &str) -> String {
    URL_SAFE_NO_PAD.encode(block::compress(json.as_bytes()))
}

pub fn unpack(text: &str) -> Result<String, &'static str> {
    let packed = URL_SAFE_NO_PAD.decode(text).ok();
    let json = packed.and_then(|packed| block::decompress(&packed, MAX_KEPT_BYTES).ok());
    json.and_then(|json| String::from_utf8(json).ok()).ok_or("it is damaged or cut short")
}
