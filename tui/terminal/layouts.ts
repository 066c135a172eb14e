// Lets shortcuts work on keyboard layouts that have no Latin letters.

/** Each layout's characters, and those of the same keys on a US keyboard. */
const LAYOUTS = {
  russian: ["ёйцукенгшщзхъфывапролджэячсмитьбю", "`qwertyuiop[]asdfghjkl;'zxcvbnm,."],
  ukrainianAndBelarusian: ["їієў", "]s'o"],
  greek: ["ςερτυθιοπασδφγηξκλζχψωβνμ", "wertyuiopasdfghjklzxcvbnm"],
  hebrew: ["קראטוןםפשדגכעיחלךףזסבהנמצתץ", "ertyuiopasdfghjkl;zxcvbnm,."],
  arabic: ["ضصثقفغعهخحجدشسيبلاتنمكطئءؤرىةوزظ", "qwertyuiop[]asdfghjkl;'zxcvnm,./"],
} as const;

const US_KEYS = new Map(
  Object.values(LAYOUTS).flatMap(([own, us]) => Array.from(own, (character, at) => [character, us[at]!] as const)),
);

/** The US keyboard's character on the key that types `character`, for a terminal that does not say which key that is. */
export function usKeyOf(character: string): string {
  return US_KEYS.get(character) ?? US_KEYS.get(character.toLowerCase())?.toUpperCase() ?? character;
}

const [UNSHIFTED, SHIFTED] = ["`1234567890-=[]\\;',./", '~!@#$%^&*()_+{}|:"<>?'];

/** What a US key other than a letter types with Shift. */
export function usShifted(character: string): string {
  return SHIFTED[UNSHIFTED.indexOf(character)] ?? character;
}
