//! The targets under a mutator that needs no sanitizer and no special build. `SEED`, `ROUNDS` and `TARGET` choose the
//! inputs. One that panics is saved among the finds.

use fastrand::Rng;

use crate::{TARGETS, Target};

/// Bytes that are often the edge of something.
const EDGES: [&[u8]; 12] = [
    b"\0",
    b"\x01",
    b"\x7f",
    b"\x80",
    b"\xff",
    b"\xff\xff\xff\x7f",
    b"\xff\xff\xff\xff\x0f",
    b"\n",
    b"\\",
    b"-",
    b"99999999999999999999",
    "中".as_bytes(),
];

fn mutate(input: &mut Vec<u8>, other: &[u8], random: &mut Rng) {
    let stretch = |length: usize, random: &mut Rng| {
        let start = random.usize(..=length);
        start..length.min(start + random.usize(1..12))
    };
    let (own, edge) = (stretch(input.len(), random), EDGES[random.usize(..EDGES.len())]);
    // Most changes keep the length, since a file whose parts have moved is refused too soon.
    match (random.u8(..10), &mut input[own.start..]) {
        (0..3, [byte, ..]) => *byte ^= 1 << random.u8(..8),
        (3, [byte, ..]) => *byte = random.u8(..),
        (4..7, rest) => rest.iter_mut().zip(edge).for_each(|(byte, new)| *byte = *new),
        (7, _) => drop(input.drain(own)),
        (8, _) => drop(input.splice(own.start..own.start, edge.iter().copied())),
        _ => drop(input.splice(own, other[stretch(other.len(), random)].iter().copied())),
    }
}

#[test]
fn damaged_seeds_do_no_harm() {
    let number = |name, default| std::env::var(name).map_or(default, |text| text.parse().unwrap());
    let (seed, rounds, mut finds) = (number("SEED", 1), number("ROUNDS", 300), Vec::new());
    let is_chosen = |target: &&Target| std::env::var("TARGET").ok().is_none_or(|name| name == target.name);
    for Target { name, run, seeds } in TARGETS.iter().filter(is_chosen) {
        let (seeds, mut random) = (seeds(), Rng::with_seed(seed));
        for round in 0..rounds {
            let [mut input, other] = [(); 2].map(|()| random.choice(&seeds).unwrap().clone());
            (0..random.usize(1..4)).for_each(|_| mutate(&mut input, &other, &mut random));
            if finds.len() < 10 && std::panic::catch_unwind(|| run(&input)).is_err() {
                let path = format!("finds/{name}/{seed}-{round}");
                std::fs::create_dir_all(format!("finds/{name}")).and_then(|()| std::fs::write(&path, input)).unwrap();
                finds.push(path);
            }
        }
    }
    assert!(finds.is_empty(), "{finds:?}");
}
