// Controls whose value is one key of the view.
import { amend, currentView, go, linkTo, type View } from "../data/view";

export function Search({ name, label }: { name: string; label: string }) {
  return (
    <input
      type="search"
      aria-label={label}
      placeholder={label}
      spellcheck={false}
      value={currentView()[name] ?? ""}
      onInput={(event) => amend({ [name]: event.currentTarget.value })}
    />
  );
}

interface ChoiceProps {
  name: string;
  label: string;
  options: (readonly [value: string, text: string])[];
  /** What is in force, if that is not simply the view's value. */
  value?: string;
  /** Changes that go with any choice. */
  also?: View;
}

export function Choice({ name, label, options, value, also }: ChoiceProps) {
  const chosen = value ?? currentView()[name];
  return (
    <label class="choice">
      <span>{label}</span>
      <select
        aria-label={label}
        value={options.some(([key]) => key === chosen) ? chosen : options[0]?.[0]}
        onChange={(event) => go({ ...also, [name]: event.currentTarget.value })}
      >
        {options.map(([key, text]) => (
          <option value={key}>{text}</option>
        ))}
      </select>
    </label>
  );
}

export function Check({ name, label }: { name: string; label: string }) {
  return (
    <label class="choice">
      <input
        type="checkbox"
        checked={Boolean(currentView()[name])}
        onChange={(event) => go({ [name]: event.currentTarget.checked ? "1" : undefined })}
      />
      <span>{label}</span>
    </label>
  );
}

/** A filter in force, which a click removes. */
export function Chip({ text, without }: { text: string; without: View }) {
  return (
    <a class="chip" href={linkTo(without)} title={`Remove the filter ${text}`}>
      <span>{text}</span> ×
    </a>
  );
}
