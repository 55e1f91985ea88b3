export function counted(count: number, noun: string): string {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

/** Sorts names so that 2 comes before 10. */
export const compareNames = new Intl.Collator("en", { numeric: true }).compare;
