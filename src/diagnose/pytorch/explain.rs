//! A message's cause in words, and its remedies.

use super::cause::Account;
use super::{Backend, Message};
use crate::choice::Choice;
use crate::diagnose::writer::Writer;
use crate::diagnose::{Cause, savers, tensors};
use crate::units::{Bytes, count};

/// No model has a tensor so many times the size of a card.
const ABSURD_TIMES: u64 = 100;

/// Explains the first message that has its figures, and sums up the others.
pub fn explain(messages: &[Message], out: &mut Writer) {
    let whole = messages.iter().find(|message| message.account().is_some());
    let Some(message) = whole.or(messages.first()) else { return };
    match message.account() {
        Some(account) => {
            out.conclude(account.cause(), summary(account, out));
            rows(message, account, out);
            remedies(message, account, out);
            notes(account, out);
        }
        None => cut_short(message, out),
    }
    if let Some(total) = message.total.filter(|_| message.backend != Backend::Mps) {
        out.shows_card(total);
    }
    tensors::name(message.asked, out);
    if messages.len() > 1 {
        out.note(others(messages, message));
    }
}

fn cut_short(message: &Message, out: &mut Writer) {
    let tried = out.size(message.tried());
    if let Some(total) = message.total.filter(|total| message.tried() > *total) {
        let total = out.size(total);
        out.conclude(
            Cause::TooBig,
            format!("One tensor of {tried} is more than the card's {total}."),
        );
    } else {
        let summary = format!(
            "The GPU had no room for {tried}. The message lacks the figures that show why. If you \
             pasted all of it, torch 2.3.0 cut it short."
        );
        out.conclude(Cause::Unclear, summary);
        out.remedy("Print the figures where it fails.", "torch.cuda.memory_summary()");
    }
    savers::shrink(out);
}

fn summary(account: Account, out: &Writer) -> String {
    let Account { tried, total, tensors, unused, outside, others, free, .. } = account;
    let (is_giant, has_spilt) = (tried > total, tensors > total);
    let needed = out.size(tensors + tried);
    let [tried, total, tensors, unused, outside, others, free, allowed] =
        [tried, total, tensors, unused, outside, others, free, account.allowed.unwrap_or_default()]
            .map(|size| out.size(size));
    let request = format!("The job asked for {tried} with {free} free.");
    match account.cause() {
        Cause::TooBig if is_giant => {
            format!("The job asked for one tensor of {tried}, more than the card's {total}.")
        }
        Cause::TooBig if has_spilt => format!(
            "The job's tensors take {tensors} on a card of {total}. The driver had let them spill \
             into the computer's RAM, until that ran out too."
        ),
        Cause::Fragmentation => format!(
            "{request} PyTorch held another {unused} unused, but in pieces too small for it. The \
             tensors alone would take {needed} of {total}."
        ),
        Cause::AnotherProcess if account.is_itemised => {
            format!("{request} Other processes held {others} of the card's {total}.")
        }
        Cause::AnotherProcess => format!(
            "{request} About {others} of the card's {total} is not PyTorch's or its context's, so \
             another process probably held it."
        ),
        Cause::Outside => format!(
            "{request} This process held {outside} that PyTorch's allocator does not manage, far \
             more than usual."
        ),
        Cause::Capped => format!("{request} But the process may use only {allowed} of {total}."),
        Cause::Unclear => format!(
            "{request} That should have been enough. Either another process has just let go of the \
             card, or the driver lacked the host memory to back the request."
        ),
        _ => format!("{request} Its tensors already took {tensors} of the card's {total}."),
    }
}

fn rows(message: &Message, account: Account, out: &mut Writer) {
    let some = |size: Bytes| (size > account.total.share(1, 500)).then_some(size);
    let itemised = |size| some(size).filter(|_| account.is_itemised);
    let unknown = some(account.outside + account.others).filter(|_| !account.is_itemised);
    let rows = [
        ("Asked for", Some(account.tried)),
        ("Tensors", Some(account.tensors)),
        ("Of those, in CUDA graphs' pools", message.private_pools),
        ("Reserved but unused", message.unused.filter(|unused| *unused > Bytes::ZERO)),
        ("This process, outside PyTorch", itemised(account.outside)),
        ("Other processes", itemised(account.others)),
        ("Context and other processes", unknown),
        ("Free", message.free),
        ("Allowed", account.allowed),
        (if message.backend == Backend::Mps { "Metal's limit" } else { "The card" }, message.total),
    ];
    rows.into_iter().for_each(|(label, size)| out.size_row(label, size, None));
}

fn remedies(message: &Message, account: Account, out: &mut Writer) {
    match account.cause() {
        Cause::Capped => {
            out.remedy("Raise or remove the cap.", "torch.cuda.set_per_process_memory_fraction");
        }
        Cause::Unclear => {
            out.remedy("On Windows or WSL, free some RAM or enlarge the page file.", "");
            savers::free_the_card(out);
        }
        Cause::TooBig => {
            if account.tried > account.total * ABSURD_TIMES {
                let text = "Check the shapes in the traceback's last call. A size like this comes \
                            from a wrong broadcast or an input that was never truncated.";
                out.remedy(text, "");
            } else if account.tried > account.total.percent(25) {
                let text = "If the tensor is the attention scores, use a fused kernel.";
                out.saver(text, "attn_implementation=\"sdpa\"", &savers::to("attention", "sdpa"));
            }
            savers::shrink(out);
            if account.unused >= account.lacking()
                && account.tensors + account.tried < account.total
            {
                let text =
                    "The little that is reserved but unused may just get it past this point.";
                defragment(text, message, out);
            }
        }
        _ => {
            account.wastes().into_iter().for_each(|(waste, _)| reclaim(waste, message, out));
            savers::shrink(out);
        }
    }
}

fn reclaim(waste: Cause, message: &Message, out: &mut Writer) {
    match waste {
        Cause::Fragmentation => {
            defragment("Let the allocator join its pieces, if that is not on yet.", message, out);
            out.remedy("Pad batches to a few fixed lengths, so that freed blocks fit again.", "");
        }
        Cause::AnotherProcess => {
            savers::free_the_card(out);
            if message.listed.len() > 1 {
                let text =
                    "If they are the job's own ranks, give each its GPU before it loads anything.";
                out.remedy(text, "torch.cuda.set_device(local_rank)");
            }
        }
        _ if message.backend == Backend::Mps => {
            out.remedy("Release Metal's cached buffers between steps.", "torch.mps.empty_cache()");
        }
        _ => out.remedy(
            "Look for another library on the GPU in this process. TensorFlow and JAX take most of \
             a card as they start.",
            "",
        ),
    }
}

fn defragment(text: &str, message: &Message, out: &mut Writer) {
    let variable = match message.backend {
        Backend::Cuda => "PYTORCH_CUDA_ALLOC_CONF",
        Backend::Hip => "PYTORCH_HIP_ALLOC_CONF",
        Backend::Xpu => "PYTORCH_ALLOC_CONF",
        Backend::Mps => return,
    };
    out.remedy(text, &format!("{variable}=expandable_segments:True"));
    if message.is_old {
        let text = "Before torch 2.1, keep large blocks whole instead.";
        out.remedy(text, &format!("{variable}=max_split_size_mb:128"));
    }
}

fn notes(account: Account, out: &mut Writer) {
    if account.cause() != Cause::TooBig {
        return out
            .note("The job stopped here, so its real peak may be higher than these figures.");
    }
    if account.wastes().iter().any(|(waste, _)| *waste == Cause::AnotherProcess) {
        let others = out.size(account.others);
        out.note(format!("Other processes held {others}, but freeing that would not be enough."));
    }
    if let Some(estimate) = out.estimate().filter(|own| own.fits()) {
        out.note(format!(
            "This page's scenario fits, in {}. If it is the same job, look for tensors that are \
             kept from step to step.",
            out.size(estimate.total())
        ));
    }
}

fn others(messages: &[Message], shown: &Message) -> String {
    let place = |message: &Message| match (message.rank, message.gpu) {
        (Some(rank), _) => format!("rank {rank}"),
        (_, Some(gpu)) => format!("GPU {gpu}"),
        _ => "another".to_owned(),
    };
    let count = count::plural(messages.len() as u64, "different message");
    let which = if shown.rank.or(shown.gpu).is_some() { place(shown) } else { "the first".into() };
    let differing = messages.iter().filter(|other| other.cause() != shown.cause()).take(4);
    let differing: Vec<_> = differing
        .map(|other| format!("{} ({})", place(other), other.cause().label().to_lowercase()))
        .collect();
    let rest = match differing.is_empty() {
        true => "All have the same cause.".to_owned(),
        false => format!("The cause differs on {}.", differing.join(", ")),
    };
    format!("The text has {count}. This one is from {which}. {rest}")
}
