//! Parses the dates in HTTP headers and cookies, in the standard's three forms and in what servers make of them.

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
/// The zones of RFC 822 with their hours ahead of UTC. Any other name counts as UTC.
#[rustfmt::skip]
const ZONES: [(&str, i64); 10] = [
    ("AST", -4), ("ADT", -3), ("EST", -5), ("EDT", -4), ("CST", -6), ("CDT", -5), ("MST", -7), ("MDT", -6),
    ("PST", -8), ("PDT", -7),
];
const SECONDS_PER_DAY: i64 = 86_400;

/// The parts of a date that have been found so far.
#[derive(Default)]
struct Parts<'a> {
    day: Option<i64>,
    month: Option<usize>,
    year: Option<i64>,
    /// The seconds since midnight.
    time: Option<i64>,
    zone: Option<&'a str>,
}

impl<'a> Parts<'a> {
    /// Takes the next word, whose form says what it is. Returns None for a time that does not exist.
    fn add(&mut self, word: &'a str) -> Option<()> {
        if self.time.is_none() && word.starts_with(|c: char| c.is_ascii_digit()) && word.contains([':', '.'])
        {
            let (time, zone) = word.split_at(word.find(['+', '-']).unwrap_or(word.len()));
            self.time = Some(seconds_since_midnight(time)?);
            self.zone = Some(zone).filter(|zone| !zone.is_empty());
        } else if let Some(number) = number_in(word).filter(|_| self.year.is_none()) {
            *(if self.day.is_none() { &mut self.day } else { &mut self.year }) = Some(number);
        } else if self.month.is_none()
            && let Some(month) = month_of(word)
        {
            self.month = Some(month);
        } else if self.time.is_some() {
            self.zone.get_or_insert(word);
        }
        Some(())
    }
}

fn number_in(word: &str) -> Option<i64> {
    word.parse::<u32>().ok().filter(|_| !word.starts_with('+')).map(i64::from)
}

/// Returns the month that a word names, from 0 for January.
fn month_of(word: &str) -> Option<usize> {
    MONTHS.iter().position(|name| word.eq_ignore_ascii_case(&name[..3]) || word.eq_ignore_ascii_case(name))
}

fn seconds_since_midnight(time: &str) -> Option<i64> {
    let mut numbers = time.split(if time.contains(':') { ':' } else { '.' }).map(number_in);
    let (hour, minute, second) = (numbers.next()??, numbers.next()??, numbers.next().unwrap_or(Some(0))?);
    let exists = hour < 24 && minute < 60 && second < 60 && numbers.next().is_none();
    exists.then_some(3600 * hour + 60 * minute + second)
}

/// Returns the seconds by which a zone such as `EST` or `+0130` is ahead of UTC.
fn offset_of(zone: &str) -> i64 {
    match zone.parse::<i32>().map(i64::from) {
        Ok(number) => 3600 * (number / 100) + 60 * (number % 100),
        Err(_) => ZONES.iter().find(|each| zone.eq_ignore_ascii_case(each.0)).map_or(0, |each| 3600 * each.1),
    }
}

/// Returns the days from 1 January 1970 to a day, if that exists.
fn days_since_epoch(year: i64, month: usize, day: i64) -> Option<i64> {
    let leap_days_up_to = |year: i64| year / 4 - year / 100 + year / 400;
    let february = 28 + leap_days_up_to(year) - leap_days_up_to(year - 1);
    let lengths = [31, february, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];
    let before_year = 365 * (year - 1970) + leap_days_up_to(year - 1) - leap_days_up_to(1969);
    let exists = year <= 9999 && (1..=lengths[month]).contains(&day);
    exists.then(|| before_year + lengths[..month].iter().sum::<i64>() + day - 1)
}

/// Returns the Unix time of a date such as `Sun, 06 Nov 1994 08:49:37 GMT`.
pub fn parse(text: &str) -> Option<i64> {
    let mut parts = Parts::default();
    for word in text.split([',', ' ', '\t', '\r', '\n']).filter(|word| !word.is_empty()) {
        if parts.day.is_none() && word.contains('-') {
            word.split('-').try_for_each(|piece| parts.add(piece))?;
        } else {
            parts.add(word)?;
        }
    }
    let year = match parts.year? {
        year @ ..69 => 2000 + year,
        year @ ..100 => 1900 + year,
        year => year,
    };
    let offset = Some(parts.zone.map_or(0, offset_of)).filter(|offset| offset.abs() < SECONDS_PER_DAY)?;
    Some(SECONDS_PER_DAY * days_since_epoch(year, parts.month?, parts.day?)? + parts.time? - offset)
}
