//! Makes up a library from a seed.

use super::systems::KNOWN;
use crate::Media;

const FIRST: &str = "Amber Arctic Aurora Blaster Brave Cobalt Copper Cosmic Crimson Crystal Dusty Echo Electric Emerald Frozen Gilded \
    Golden Hidden Hollow Iron Jade Jungle Lucky Lunar Mighty Misty Neon Night Noble Ocean Orbit Phantom Pixel Polar Quiet Rapid Rocket \
    Royal Rusty Shadow Silent Solar Storm Super Tiny Turbo Velvet Wild";
const SECOND: &str = "Arena Badger Bay Beacon Brigade Canyon Castle Circuit Comet Courier Dragon Drift Dungeon Express Falcon Fortress \
    Frontier Garden Harbor Island Knight Labyrinth Lantern Legend Machine Meadow Nomad Odyssey Otter Panic Patrol Pirates Puzzle Quest \
    Racer Raiders Rally Robots Runner Saga Squadron Station Temple Thunder Towers Valley Voyage Wizard";
const THIRD: &str = "Adventure Again Alpha Anthology Assault Attack Battle Beyond Blitz Challenge Chronicles Classic Clash Crisis Dash \
    Dawn Deluxe Dreams Duel Encore Escape Extra Fever Forever Frenzy Fury Gaiden Heroes Junior League Mania Mission Origins Party Plus \
    Rebirth Remix Rescue Returns Revenge Rising Rivals Stories Strike Tactics Trials World Zero";

/// Names that break careless quoting, escaping and printing.
const AWKWARD: [&str; 10] = [
    "Quote \"Me\" Isn't Safe",
    "Back\\slash $HOME `id`; Rally",
    "Rocket \u{1f680} Café 日本語",
    "Escape \u{1b}[31mRed\u{1b}[0m",
    "Line\nBreak\tTab\rReturn",
    "Bell \u{7} Null \u{0} Delete \u{7f}",
    "<b>Moon & Stars<b>",
    "Mirror \u{202e}Text\u{2028}Separator",
    "--help",
    "100% {Braces} %s",
];

/// Coprime with the number of word pairs, so that stepping by it visits each pair once.
const STRIDE: usize = 1013;

/// The first game is always `Demo` on the SNES. No two games share a name.
pub(super) fn generate(games: usize, seed: u64, awkward: bool) -> Vec<Media> {
    let [first, second, third] =
        [FIRST, SECOND, THIRD].map(|words| words.split(' ').collect::<Vec<_>>());
    let pairs = first.len() * second.len();
    let mut random = fastrand::Rng::with_seed(seed);
    let offset = random.u32(..) as usize % pairs;
    let made_up = (0..).map(|index| {
        let pair = (offset + index % pairs * STRIDE) % pairs;
        let name = format!(
            "{} {}",
            first[pair / second.len()],
            second[pair % second.len()]
        );
        if index < pairs {
            name
        } else {
            format!("{name} {}", third[(index / pairs + pair) % third.len()])
        }
    });
    let fixed = ["Demo"]
        .into_iter()
        .chain(AWKWARD.into_iter().filter(|_| awkward));
    let systems: Vec<_> = KNOWN
        .iter()
        .filter_map(|system| Some((&system.id, system.extension.as_ref()?)))
        .collect();
    let snes = systems
        .iter()
        .position(|(id, _)| *id == "SNES")
        .unwrap_or_default();
    let names = fixed.map(str::to_owned).chain(made_up).take(games);
    let place = |(name, (system, extension)): (String, &(&String, &String))| Media {
        path: format!("/roms/{system}/{name}.{extension}"),
        system: (*system).clone(),
        name,
    };
    let mut media: Vec<_> = names
        .zip(systems.iter().cycle().skip(snes))
        .map(place)
        .collect();
    media.sort_unstable_by(|one, other| one.path.cmp(&other.path));
    media
}
