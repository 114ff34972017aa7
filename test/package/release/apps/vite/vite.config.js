const policy =
  "default-src 'none'; script-src 'self'; img-src data:; require-trusted-types-for 'script'";

export default { preview: { headers: { "Content-Security-Policy": policy } } };
