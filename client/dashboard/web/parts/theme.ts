// Light or dark: as the system has it, until the user chooses.
import { createContext } from "preact";
import { useEffect, useState } from "preact/hooks";

export type ThemeName = "light" | "dark";
export const Theme = createContext<ThemeName>("light");

const KEY = "jvmtap-theme";

export function systemTheme(): ThemeName {
  return matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
}

function applyTheme(): ThemeName {
  const theme = (localStorage.getItem(KEY) ?? systemTheme()) === "dark" ? "dark" : "light";
  document.documentElement.dataset.theme = theme;
  return theme;
}

export function switchTheme(theme: ThemeName): void {
  localStorage.setItem(KEY, theme);
  dispatchEvent(new Event("storage"));
}

export function useTheme(): ThemeName {
  const [theme, setTheme] = useState(applyTheme);
  useEffect(() => {
    const update = () => setTheme(applyTheme());
    addEventListener("storage", update);
    return () => removeEventListener("storage", update);
  }, []);
  return theme;
}

const PALETTE = [
  ["#3871dc", "#5794f2"],
  ["#e8790c", "#ff9830"],
  ["#2f9e62", "#73bf69"],
  ["#a352cc", "#b877d9"],
  ["#0e9bb0", "#4dd0e1"],
  ["#c9a100", "#fade2a"],
  ["#d6458b", "#f580b8"],
  ["#8a6a4f", "#c4a284"],
  ["#6259d6", "#9a93ff"],
  ["#7fa317", "#c0dd5a"],
  ["#1f6f7a", "#2f9c95"],
  ["#8fb4f0", "#b9d3ff"],
  ["#b8452a", "#e0694c"],
  ["#86cfa8", "#b5ead0"],
  ["#7c8594", "#8e97a6"],
];

export function seriesColor(index: number, theme: ThemeName): string {
  return PALETTE[index % PALETTE.length]?.[Number(theme === "dark")] ?? "";
}

export function themeColor(name: string): string {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
}
