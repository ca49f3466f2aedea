//! Bytes from a local file and from the network.

use std::ops::Range;

use js_sys::{Reflect, Uint8Array};
use leptos::prelude::window;
use wasm_bindgen::prelude::*;
use web_sys::{
    Headers, ReadableStreamDefaultReader, ReferrerPolicy, RequestCredentials, RequestInit, Response,
};

use super::job::Job;
use crate::files::{Read, Source};
use crate::hub::{Reply, Transport, UNREACHABLE};

pub struct LocalFile<'a> {
    file: web_sys::File,
    name: String,
    job: &'a Job,
}

impl<'a> LocalFile<'a> {
    pub fn new(file: web_sys::File, job: &'a Job) -> Self {
        Self { name: file.name(), file, job }
    }
}

impl Source for LocalFile<'_> {
    fn name(&self) -> &str {
        &self.name
    }

    fn size(&self) -> Option<u64> {
        Some(self.file.size() as u64)
    }

    async fn read(&self, start: u64, length: u64) -> Read<Vec<u8>> {
        let unreadable = |_| {
            format!("{} could not be read. If it is a folder, give the files in it.", self.name)
        };
        let slice = self.file.slice_with_f64_and_f64(start as f64, (start + length) as f64);
        let buffer = slice.map_err(unreadable)?.array_buffer().await.map_err(unreadable)?;
        let bytes = Uint8Array::new(&buffer).to_vec();
        self.job.advance(&self.name, bytes.len()).map(|()| bytes)
    }
}

pub struct Network<'a> {
    pub token: &'a str,
    pub job: &'a Job,
}

impl Transport for Network<'_> {
    fn has_token(&self) -> bool {
        !self.token.is_empty()
    }

    async fn get(&self, url: &str, range: Option<Range<u64>>, most: u64) -> Read<Reply> {
        if !self.token.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err("The token has characters that no token has. Paste it again.".to_owned());
        }
        self.fetch(url, range, most).await.map_err(|_| UNREACHABLE.to_owned())
    }
}

impl Network<'_> {
    async fn fetch(
        &self,
        url: &str,
        range: Option<Range<u64>>,
        most: u64,
    ) -> Result<Reply, JsValue> {
        let headers = Headers::new()?;
        if let Some(Range { start, end }) = range {
            // Only a range of this form needs no preflight.
            headers.set("Range", &format!("bytes={start}-{}", end - 1))?;
        }
        if self.has_token() {
            // Browsers drop it on a redirect to another origin, such as the Hub's CDN.
            headers.set("Authorization", &format!("Bearer {}", self.token))?;
        }
        let request = RequestInit::new();
        request.set_headers(&headers);
        request.set_signal(Some(&self.job.signal()));
        request.set_credentials(RequestCredentials::Omit);
        request.set_referrer_policy(ReferrerPolicy::NoReferrer);
        let response: Response =
            window().fetch_with_str_and_init(url, &request).await?.unchecked_into();
        let header = |name| response.headers().get(name).ok().flatten().unwrap_or_default();
        Ok(Reply {
            status: response.status(),
            error_code: header("X-Error-Code"),
            error_message: header("X-Error-Message"),
            body: self.body(&response, url, if response.ok() { most } else { 0 }).await?,
        })
    }

    /// Hangs up after `most` bytes, since a server that ignores the range sends all the weights.
    async fn body(&self, response: &Response, url: &str, most: u64) -> Result<Vec<u8>, JsValue> {
        let file = url.rsplit('/').next().filter(|name| !name.contains('?'));
        let mut body = Vec::new();
        let Some(stream) = response.body() else { return Ok(body) };
        let reader: ReadableStreamDefaultReader = stream.get_reader().unchecked_into();
        while let room @ 1.. = most - body.len() as u64 {
            let step = reader.read().await?;
            let Ok(piece) = Reflect::get(&step, &"value".into())?.dyn_into::<Uint8Array>() else {
                return Ok(body);
            };
            let piece = piece.subarray(0, room.min(piece.length().into()) as u32).to_vec();
            self.job.advance(file.unwrap_or("the list of files"), piece.len())?;
            body.extend(piece);
        }
        _ = reader.cancel().await;
        Ok(body)
    }
}
