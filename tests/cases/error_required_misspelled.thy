//! expected `;` or `required`
decide fee: integer requierd;
