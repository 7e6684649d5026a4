//! `topk sample`: a token drawn from each row of a file, or the distribution that it comes from.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;
use serde_json::json;
use topk_datasets::{Array, Matrix};
use topk_lab::cuda::Decoder;
use topk_lab::decoding::{Distribution, Sampler, Settings};
use topk_lab::{DType, with_element};

use super::verdict::Verdict;
use crate::buffers::element;
use crate::machine::MemoryLimit;
use crate::suite::FileFlags;
use crate::terminal;
use crate::worker::OpenGpu;
use topk_results::Device;
use topk_results::size::{K, parse_size};

#[derive(clap::Args)]
#[command(allow_negative_numbers = true)]
pub(crate) struct Args {
    /// A file of logits, or - for standard input. Leading axes flatten into rows
    file: PathBuf,
    /// Divide the logits by this. 0 is greedy
    #[arg(short, long, value_name = "T", default_value_t = 1.0)]
    temperature: f64,
    /// Keep the best K tokens. 0 is off
    #[arg(short = 'k', long, value_name = "K", default_value = "0")]
    top_k: K,
    /// Keep the fewest best tokens that hold this share of the probability
    #[arg(long, value_name = "P", default_value_t = 1.0)]
    top_p: f64,
    /// Keep the tokens that are at least this many times as likely as the best
    #[arg(long, value_name = "P", default_value_t = 0.0)]
    min_p: f64,
    /// Let top-k keep every token that ties with the K-th
    #[arg(long)]
    keep_ties: bool,
    /// Add to the logits of some tokens, such as 13=-inf,198=2.5. -inf bans a token
    #[arg(long, value_name = "ID=AMOUNT", value_delimiter = ',', value_parser = parse_bias)]
    bias: Vec<(u32, f32)>,
    /// A file of 32-bit words, with a bit set for each allowed token: one row, or one for each row
    #[arg(long, value_name = "FILE")]
    mask: Option<PathBuf>,
    /// Make the draws repeatable
    #[arg(long)]
    seed: Option<u64>,
    /// How many tokens to draw from each row
    #[arg(long, value_name = "COUNT", default_value = "1", value_parser = parse_size)]
    draws: usize,
    /// Draw nothing, and print the surviving tokens with their probabilities
    #[arg(long, conflicts_with = "draws")]
    distribution: bool,
    /// cpu, cuda or emulated. A GPU draws the same tokens
    #[arg(long, default_value_t)]
    device: Device,
    /// Convert the values to this type first, rounding to nearest
    #[arg(long, value_name = "TYPE", value_parser = element::named)]
    dtype: Option<DType>,
    #[command(flatten)]
    source: FileFlags,
    /// Print {"tokens": [[...]]}, or {"ids": [[...]], "probabilities": [[...]]}
    #[arg(long)]
    json: bool,
}

fn parse_bias(text: &str) -> Result<(u32, f32)> {
    let pair = text.split_once('=');
    pair.and_then(|(id, amount)| id.trim().parse().ok().zip(amount.trim().parse().ok()))
        .context("write a token's id and an amount, such as 198=2.5 or 13=-inf")
}

pub(crate) fn sample(args: &Args) -> Result<Verdict> {
    Sampler::new(settings(args, 0))?;
    ensure!(args.draws > 0, "--draws must be at least 1");
    ensure!(!(args.distribution && args.device.is_gpu()), "--distribution needs --device cpu");
    let logits = read_logits(args)?;
    let masks = args.mask.as_deref().map(|path| read_masks(path, &logits)).transpose()?;
    let row = |number: usize| {
        let mask = masks.as_ref().map(|masks| &masks[number % masks.len()][..]);
        (logits.row::<f32>(number).unwrap_or_default(), mask)
    };
    let mut sampler = match logits.row_lens() {
        None => Sampler::new(settings(args, logits.n()))?,
        Some(lens) => Sampler::per_row(
            lens.iter().enumerate().map(|(row, &n)| settings(args, n as usize).for_row(row)),
        )?,
    };
    if args.distribution {
        return print_distributions(&sampler.distributions(row, logits.rows())?, args.json);
    }
    let count = logits.rows().saturating_mul(args.draws);
    if let Err(reason) = MemoryLimit::now().admit(count.saturating_mul(size_of::<u32>()) as u64) {
        bail!("--draws {} {reason}", args.draws);
    }
    let mut tokens = vec![0; count];
    if args.device.is_gpu() {
        draw_on_gpu(args.device, &sampler, &logits, masks.as_deref(), &mut tokens)?;
    } else {
        tokens.chunks_mut(logits.rows()).try_for_each(|step| sampler.sample_rows(row, step))?;
    }
    let mut rows = (0..logits.rows()).map(|row| tokens[row..].iter().step_by(logits.rows()));
    terminal::output(|out| match args.json {
        true => {
            let rows = rows.format_with(", ", |row, f| f(&format_args!("[{}]", row.format(", "))));
            writeln!(out, "{{\"tokens\": [{rows}]}}")
        }
        false => rows.try_for_each(|row| writeln!(out, "{}", row.format("\t"))),
    })?;
    Ok(Verdict::Fine)
}

/// Fills `tokens` with one draw of every row after another.
fn draw_on_gpu(
    device: Device,
    sampler: &Sampler,
    logits: &Matrix,
    masks: Option<&[Vec<u32>]>,
    tokens: &mut [u32],
) -> Result<()> {
    ensure!(logits.row_lens().is_none(), "rows of unequal length need --device cpu");
    let open = OpenGpu::new(device).with_context(|| format!("cannot use --device {device}"))?;
    let (rows, n) = (logits.rows(), logits.n());
    let mut decoder = Decoder::new(sampler, DType::F32, rows, n)?;
    let logits = open.uploaded(logits.values::<f32>().unwrap_or_default())?;
    let fit = |mask: &Vec<u32>| {
        let mut words = mask.clone();
        words.resize(n.div_ceil(32), 0);
        words
    };
    let masks = masks.map(|masks| masks.iter().cycle().take(rows).flat_map(fit).collect_vec());
    let masks = masks.map(|words| open.uploaded(&words)).transpose()?;
    for step in tokens.chunks_mut(rows) {
        let (written, _) = open.decode(&mut decoder, &logits, masks.as_ref(), rows)?;
        for (row, (token, written)) in step.iter_mut().zip(written).enumerate() {
            *token = Decoder::token(written).with_context(|| format!("row {row}"))?;
        }
    }
    Ok(())
}

/// The settings for a row of `n` logits.
fn settings(args: &Args, n: usize) -> Settings {
    let settings = Settings::new()
        .with_temperature(args.temperature)
        .with_top_k(args.top_k.of(n))
        .with_top_p(args.top_p)
        .with_min_p(args.min_p)
        .with_keep_ties(args.keep_ties)
        .with_bias(args.bias.iter().copied());
    args.seed.into_iter().fold(settings, Settings::with_seed)
}

/// The file's values as f32, which is what the sampler computes in.
fn read_logits(args: &Args) -> Result<Matrix> {
    let matrix = args.source.read(&args.file, args.dtype)?;
    ensure!(matrix.n() > 0 && matrix.rows() > 0, "{} holds no logits", args.file.display());
    let overflows = |logit: &&f64| logit.is_finite() && **logit as f32 == f32::INFINITY;
    if let Some(logit) = matrix.values::<f64>().unwrap_or_default().iter().find(overflows) {
        bail!("the logit {logit:e} is too large for f32, which the sampler computes in");
    }
    // A token whose logit was skipped keeps its id, and cannot be drawn.
    Ok(matrix.convert(DType::F32)?.fill_gaps(f32::NEG_INFINITY))
}

fn read_masks(path: &Path, logits: &Matrix) -> Result<Vec<Vec<u32>>> {
    let mut file = FileFlags::default().open(path, None).context("--mask")?;
    let is_words = |array: Array| matches!(array.dtype(), DType::U32 | DType::I32);
    ensure!(
        file.array().context("--mask")?.is_some_and(is_words),
        "--mask: {} must be an array of uint32 or int32 words, with a bit for each token, as in a .npy file of that type",
        path.display()
    );
    let (masks, rows) = (file.read().context("--mask")?, logits.rows());
    // Ids, or a 0 or a 1 for each token, can be of the right type. Only their number gives them away.
    let (given, needed) = (masks.n(), logits.n().div_ceil(32));
    ensure!(
        given <= needed || (given < logits.n() && given <= 2 * needed),
        "--mask: {given} values are too many for {} logits; the words must be uint32 or int32, with a bit for each token",
        logits.n()
    );
    ensure!(
        masks.dtype() == DType::U32 || given + needed / 8 >= needed,
        "--mask: {given} int32 values are too few for {} logits, and may be ids; a mask has a bit for each token, and one this short must be uint32",
        logits.n()
    );
    ensure!(
        masks.rows() == 1 || masks.rows() == rows,
        "--mask: there are {} masks for {rows} rows of logits",
        masks.rows()
    );
    let words = |row| {
        with_element!(masks.dtype(), T => {
            bytemuck::cast_slice(masks.row::<T>(row).unwrap_or_default()).to_vec()
        })
    };
    Ok((0..masks.rows()).map(words).collect())
}

fn print_distributions(rows: &[Distribution], as_json: bool) -> Result<Verdict> {
    terminal::output(|out| {
        if as_json {
            let ids = rows.iter().map(Distribution::ids).collect_vec();
            let probabilities = rows.iter().map(Distribution::probabilities).collect_vec();
            return writeln!(out, "{}", json!({"ids": ids, "probabilities": probabilities}));
        }
        writeln!(out, "row\tid\tprobability")?;
        for (number, row) in rows.iter().enumerate() {
            for (id, &probability) in row.ids().iter().zip(row.probabilities()) {
                writeln!(out, "{number}\t{id}\t{:?}", probability as f32)?;
            }
        }
        Ok(())
    })?;
    Ok(Verdict::Fine)
}
