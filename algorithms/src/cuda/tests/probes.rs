//! The built-ins, the prelude and the launch wrapper, against answers worked out on the host.

use super::run;
use crate::cuda::arguments::Rows;
use crate::cuda::source::{Source, source};
use crate::cuda::{Emulator, Gpu};
use crate::order::Direction;
use crate::{Element, Error, Problem, bf16, f16};

const SOURCE: Source = source!("../../../tests/kernels/probes.cu");
const THREADS: usize = SOURCE.constant("THREADS");
const RESULTS: usize = SOURCE.constant("RESULTS");

fn address<T: Element>(gpu: &Gpu, values: &[T]) -> Result<(impl Sized + use<T>, u64), Error> {
    let mut buffer = gpu.buffer(values.len())?;
    buffer.upload(0, values)?;
    let (address, _) = buffer.input(..)?.device_parts(&Problem::new(T::DTYPE, 0, 0))?;
    Ok((buffer, address))
}

fn expected_builtins(values: &[u32], thread: usize) -> [u32; RESULTS] {
    let (value, lane, warp) = (values[thread], thread % 32, &values[thread / 32 * 32..][..32]);
    let lanes = |test: &dyn Fn(u32) -> bool| (0..32).map(|l| u32::from(test(warp[l])) << l).sum();
    let entries = || values.iter().zip(0..);
    [
        warp[lane / 8 * 8 + 3],
        warp[if lane % 16 >= 3 { lane - 3 } else { lane }],
        warp[if lane % 16 < 13 { lane + 3 } else { lane }],
        warp[lane ^ 5],
        lanes(&|other| other % 2 == 1),
        lanes(&|other| other == value),
        warp.iter().min().unwrap().wrapping_sub(5),
        warp.iter().map(|other| other.wrapping_sub(5)).max().unwrap(),
        values.iter().filter(|&&other| other > 4).count() as u32,
        warp[..=lane].iter().sum(),
        values[..thread].iter().sum(),
        values.iter().sum(),
        entries().min().unwrap().1,
        entries().max().unwrap().1,
        values.iter().sum(),
        value.count_ones(),
        value.leading_zeros(),
        if value == 0 { 0 } else { value.trailing_zeros() + 1 },
    ]
}

#[test]
fn builtins_and_primitives_compute_what_they_should() -> Result<(), Error> {
    let emulator = Emulator::new()?;
    let gpu = emulator.open()?;
    let values: Vec<u32> = (0..THREADS as u32).map(|i| (i * i * i + 7 * i + 3) % 23).collect();
    let (_input, input) = address(&gpu, &values)?;
    let output = gpu.context().scratch::<u32>(THREADS * RESULTS)?;
    let kernel = gpu.context().kernel(&SOURCE, "probe_builtins")?;
    let expected: Vec<_> = (0..THREADS).flat_map(|t| expected_builtins(&values, t)).collect();
    for seed in 0..3 {
        emulator.set_order(seed);
        run(&gpu, &kernel, 1, &[&input, &output.pointer()])?;
        assert_eq!(output.download(0, output.len(), gpu.stream())?, expected);
    }
    Ok(())
}

#[test]
fn the_seed_sets_the_order_of_blocks() -> Result<(), Error> {
    let emulator = Emulator::new()?;
    let gpu = emulator.open()?;
    let kernel = gpu.context().kernel(&SOURCE, "probe_order")?;
    let order = |seed| {
        emulator.set_order(seed);
        let words = gpu.context().zeroed::<u32>(26)?;
        let at = words.pointer();
        run(&gpu, &kernel, (4, 3), &[&at, &at.add(2), &at.add(14)])?;
        assert_eq!(words.download(0, 2, gpu.stream())?, [12, 0]);
        words.download(14, 12, gpu.stream())
    };
    assert!(order(0)?.into_iter().eq(0..12) && order(1)?.into_iter().eq((0..12).rev()));
    let mut shuffled = order(2)?;
    assert!(shuffled == order(2)? && shuffled != order(3)?);
    shuffled.sort_unstable();
    assert_eq!(shuffled, order(0)?);
    Ok(())
}

#[test]
fn sectors_and_barriers_are_counted_in_any_order() -> Result<(), Error> {
    let emulator = Emulator::new()?;
    let gpu = emulator.open()?;
    let context = gpu.context();
    let (input, output) = (context.zeroed::<u32>(1024)?, context.scratch::<u32>(256)?);
    let (input, output) = (input.pointer(), output.pointer());
    let sectors = context.kernel(&SOURCE, "probe_sectors")?;
    let barriers = context.kernel(&SOURCE, "probe_barriers")?;
    for seed in 0..3 {
        emulator.set_order(seed);
        // A warp's request takes 4 sectors when coalesced, 5 when shifted by a word, 32 when
        // scattered, and 1 when every lane reads the same word.
        for (shift, lane_step, trip_step, each) in
            [(0, 1_u32, 64_u32, 4), (1, 1, 64, 5), (0, 8, 1, 32), (0, 0, 1, 1)]
        {
            emulator.take_counters();
            run(&gpu, &sectors, 1, &[&input.add(shift), &output, &lane_step, &trip_step, &10_u32])?;
            assert_eq!(emulator.take_counters().sectors, 2 * 10 * each + 8, "{seed} {each}");
        }
        run(&gpu, &barriers, 4, &[&output])?;
        run(&gpu, &barriers, 2, &[&output])?;
        let counted = emulator.take_counters();
        assert_eq!((counted.barriers, counted.sectors), (4 + 2, 6 * 8));
    }
    Ok(())
}

fn check_keys<T: Element>(values: &[T]) -> Result<(), Error> {
    let emulator = Emulator::new()?;
    let gpu = emulator.open()?;
    let (_input, input) = address(&gpu, values)?;
    let kernel = gpu.context().kernel(&SOURCE, "probe_keys")?;
    let whole = values.len();
    for (largest, skip, n) in [(true, 0, whole), (false, 0, whole), (true, 1, 30), (false, 1, 2)] {
        let problem = Problem::new(T::DTYPE, n, 1).with_largest(largest);
        let rows = Rows::new(&problem, input + (skip * size_of::<T>()) as u64);
        let keys = gpu.context().scratch::<u32>(n)?;
        emulator.take_counters();
        run(&gpu, &kernel, 1, &[&rows, &keys.pointer()])?;
        let counted = emulator.take_counters();
        let bytes = ((n * size_of::<T>()) as u64, 4 * n as u64);
        assert_eq!(((counted.bytes_read, counted.bytes_written), counted.launches), (bytes, 1));
        let expected = values[skip..][..n].iter().map(|&v| Direction::new(largest).key(v) as u32);
        assert!(expected.eq(keys.download(0, n, gpu.stream())?), "{problem:?}");
    }
    Ok(())
}

#[test]
fn keys_are_the_cpus_and_bytes_are_counted_exactly() -> Result<(), Error> {
    let halves: Vec<u16> = (0..=u16::MAX).collect();
    check_keys::<f16>(bytemuck::cast_slice(&halves))?;
    check_keys::<bf16>(bytemuck::cast_slice(&halves))?;
    let word = |&high: &u16| [0, 1, 0xffff].map(|low| u32::from(high) << 16 | low);
    let words: Vec<u32> = halves.iter().flat_map(word).collect();
    check_keys::<f32>(bytemuck::cast_slice(&words))?;
    check_keys::<i32>(bytemuck::cast_slice(&words))?;
    check_keys(&words)
}

#[test]
fn a_bad_launch_is_refused_before_it_runs() -> Result<(), Error> {
    let emulator = Emulator::new()?;
    let gpu = emulator.open()?;
    let context = gpu.context();
    let kernel = context.kernel(&SOURCE, "probe_shared")?;
    let output = context.scratch::<u32>(32)?;
    let at = output.pointer();
    let failed = |result, text| matches!(result, Err(Error::Failed(m)) if m.contains(text));
    assert!(failed(run(&gpu, &kernel, 1, &[&at]), "[8, 4] bytes, and was given [8]"));
    assert!(failed(run(&gpu, &kernel, 1, &[&at, &32_usize]), "was given [8, 8]"));
    assert!(failed(kernel.with_threads(33).map(drop), "1 to 32 threads"));
    assert!(failed(context.kernel(&SOURCE, "absent").map(drop), "no kernel is named absent"));
    assert!(matches!(run(&gpu, &kernel, (1, 65_536), &[&at, &32]), Err(Error::Unsupported(_))));
    assert_eq!(emulator.take_counters().launches, 0);

    let most = gpu.properties().shared_bytes - 4096;
    let roomy = kernel.with_shared_bytes(most)?;
    run(&gpu, &roomy, 1, &[&at, &(most as u32 / 4)])?;
    assert_eq!(output.download(0, 2, gpu.stream())?, [62, 60]);
    assert_eq!(context.resident_blocks(&roomy)?, 132);
    // With a cubin the static part is known before the launch, and without one during it.
    let too_much = kernel.with_shared_bytes(most + 1);
    if gpu.properties().nvrtc_version.is_some() {
        assert!(matches!(too_much, Err(Error::Unsupported(_))));
    } else {
        assert!(matches!(run(&gpu, &too_much?, 1, &[&at, &32]), Err(Error::Fault(_))));
    }
    Ok(())
}
