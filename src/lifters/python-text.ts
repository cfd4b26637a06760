/** A Python string literal in plain ASCII, whatever the text holds. */
export const pythonString = (text: string): string =>
  `"${text.replace(/[^ !#-[\]-~]/gu, (char) => {
    const code = char.codePointAt(0)!;
    return code > 0xffff ? `\\U${code.toString(16).padStart(8, "0")}` : `\\u${code.toString(16).padStart(4, "0")}`;
  })}"`;
