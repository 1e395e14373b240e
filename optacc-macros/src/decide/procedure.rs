//! Emits a procedure as the body of a Rust function. A block exits with `break`, and a fallback returns `None`:
//!
//! ```text
//! let mut store0: Option<i64> = None;
//! 'b1: {
//!     'b2: { if !(self.total > 100) { break 'b2; } store0 = Some(1); break 'b1; }
//!     'b3: { store0 = Some(0); break 'b1; }
//! }
//! ```

use std::collections::HashMap;

use optacc_core::native::ChoiceSet;
use optacc_core::native::{
    Buckets, ColumnId, Condition, Datum, Expr, FieldIndex, KeyFunction, LocalId, LoopSource, Op,
    Procedure, ScalarKind, Signature, Store, Test, TextFieldIndex, Type,
};
use proc_macro2::{Ident, Literal, Span, TokenStream};
use quote::{format_ident, quote};
use syn::Lifetime;

use super::inputs::{FieldReader, InputReaders};
use super::names::{make_column_ident, make_store_ident};
use super::outputs::OutputStructs;
use super::tables::{self, emit_constant};

/// A larger procedure would take rustc too long, and is left to the interpreter.
const MAX_OPS: usize = 30_000;
const MAX_TABLE_CELLS: usize = 30_000;
/// The standard library implements comparison for tuples of up to this length.
const MAX_KEY_COLUMNS: usize = 12;

/// The code that performs each kind of exit from the current block.
#[derive(Clone, Default)]
struct Exits {
    on_failure: TokenStream,
    on_success: TokenStream,
    on_break: TokenStream,
}

struct ProcedureEmitter<'e> {
    procedure: &'e Procedure,
    inputs: &'e InputReaders<'e>,
    /// For each loop variable over a list, the field that contains the list, and the item type.
    loop_variables: HashMap<LocalId, (&'e FieldReader<'e>, &'e Type)>,
    label_count: usize,
    op_count: usize,
}

/// `None` if the procedure is too large.
pub fn emit_body(
    procedure: &Procedure,
    inputs: &InputReaders,
    outputs: &OutputStructs,
) -> Option<TokenStream> {
    let cell_count: usize =
        procedure.tables.iter().map(|table| table.rows.len() * table.kinds.len()).sum();
    if cell_count > MAX_TABLE_CELLS
        || procedure.tables.iter().any(|table| table.key_count > MAX_KEY_COLUMNS)
    {
        return None;
    }
    let mut emitter = ProcedureEmitter {
        procedure,
        inputs,
        loop_variables: HashMap::new(),
        label_count: 0,
        op_count: 0,
    };
    let tables =
        procedure.tables.iter().enumerate().map(|(index, table)| {
            tables::emit_lookup_function(&format_ident!("table{index}"), table)
        });
    let patterns = procedure.patterns.iter().enumerate().map(|(index, pattern)| {
        let (name, text) = (format_ident!("PATTERN{index}"), pattern.text());
        quote!(static #name: __n::LazyPattern = __n::LazyPattern::new(::std::borrow::Cow::Borrowed(#text));)
    });
    let shared = Vec::from_iter(procedure.shared_values.iter().enumerate().map(|(index, shared)| {
        let (name, cache, (label, exits)) = (
            format_ident!("shared{index}"),
            format_ident!("cache{index}"),
            emitter.create_nested_block(&Exits::default()),
        );
        let (block, value) =
            (emitter.emit_ops(&shared.block, &exits), emitter.emit_expr(&shared.value, &exits));
        let value_type = shared.value_type.kind().map(|kind| tables::emit_rust_type(kind, &quote!('_)));
        let mut closure = quote!(|| { #label: { #block return Some(Some(#value)); } Some(None) });
        // A closure's type contains those of the closures that it calls. If it calls two, the type is erased,
        // or its size would be exponential.
        if matches!(&shared.value, Expr::Apply(_, operand_pair) if matches!(**operand_pair, [Expr::Shared(_), Expr::Shared(_)])) {
            closure = quote!(&(#closure) as &dyn ::core::ops::Fn() -> _);
        }
        quote! {
            let #cache = ::core::cell::Cell::<__Option<__Option<#value_type>>>::new(None);
            let #name = #closure;
        }
    }));
    let ops = emitter
        .emit_ops(&procedure.body, &Exits { on_failure: quote!(return None), ..Exits::default() });
    let columns = procedure.columns.iter().enumerate().map(|(index, store)| {
        let (name, store_type) = (make_column_ident(ColumnId::new(index)), emit_store_type(store));
        quote!(let mut #name = __root::List::<#store_type>::default();)
    });
    let result = outputs.emit_from_procedure(procedure, inputs);
    (emitter.op_count <= MAX_OPS).then(|| {
        quote! {
            #(#tables)*
            #(#patterns)*
            let arena = &<__n::Arena as ::core::default::Default>::default();
            #(#shared)*
            #(#columns)*
            #ops
            Some(#result)
        }
    })
}

fn make_local_ident(id: LocalId) -> Ident {
    format_ident!("local{}", id.index())
}

fn is_choice_set(store: &Store) -> bool {
    store.is_multi_valued
        && store.value_type.choices().is_some_and(|choices| choices.len() <= ChoiceSet::CAPACITY)
}

fn emit_store_type(store: &Store) -> TokenStream {
    let value_type = store.value_type.kind().map(|kind| tables::emit_rust_type(kind, &quote!('_)));
    if is_choice_set(store) {
        quote!(__n::ChoiceSet)
    } else if store.is_multi_valued {
        quote!(__n::ValueSet<#value_type>)
    } else {
        quote!(__Option<#value_type>)
    }
}

/// The identifier of an `optacc-core` enum variant, taken from its `Debug` output.
fn make_variant_ident(value: impl std::fmt::Debug) -> Ident {
    format_ident!("{}", format!("{value:?}"))
}

/// The variant of `DatumRef` for `kind`, and the method that extracts its value.
fn emit_datum_accessors(kind: ScalarKind) -> (TokenStream, TokenStream) {
    match kind {
        ScalarKind::Integer | ScalarKind::Date => {
            (quote!(__n::DatumRef::Integer), quote!(as_integer))
        }
        ScalarKind::Decimal | ScalarKind::Timestamp => {
            (quote!(__n::DatumRef::Decimal), quote!(as_decimal))
        }
        ScalarKind::Text => (quote!(__n::DatumRef::Text), quote!(as_text)),
    }
}

impl<'e> ProcedureEmitter<'e> {
    fn allocate_label(&mut self) -> Lifetime {
        self.label_count += 1;
        Lifetime::new(&format!("'b{}", self.label_count), Span::call_site())
    }

    /// The label of a new nested block, and its exits.
    fn create_nested_block(&mut self, exits: &Exits) -> (Lifetime, Exits) {
        let label = self.allocate_label();
        (label.clone(), Exits { on_failure: quote!(break #label), ..exits.clone() })
    }

    fn emit_block(&mut self, ops: &[Op], exits: &Exits) -> TokenStream {
        let (label, exits) = self.create_nested_block(exits);
        let ops = self.emit_ops(ops, &exits);
        quote!(#label: { #ops })
    }

    fn emit_ops(&mut self, block_ops: &[Op], exits: &Exits) -> TokenStream {
        self.op_count += block_ops.len();
        block_ops.iter().map(|op| self.emit_op(op, exits)).collect()
    }

    fn emit_op(&mut self, operation: &Op, exits: &Exits) -> TokenStream {
        let Exits { on_failure, on_success, on_break } = exits;
        match operation {
            Op::Let(id, expr) => {
                let (name, value) = (make_local_ident(*id), self.emit_expr(expr, exits));
                quote!(let #name = #value;)
            }
            Op::Require(condition, expected) => {
                let (condition, negation) =
                    (self.emit_condition(condition, exits), expected.then(|| quote!(!)));
                quote!(if #negation (#condition) { #on_failure; })
            }
            Op::Try(block) => self.emit_block(block, exits),
            Op::For(locals, source, block) => {
                self.emit_loop(locals, source, exits, |emitter| emitter.emit_block(block, exits))
            }
            Op::ForAll(locals, source, block) => {
                self.emit_loop(locals, source, exits, |emitter| emitter.emit_ops(block, exits))
            }
            Op::Rules(field_indexes, text_indexes, rules) => {
                self.emit_rules(field_indexes, text_indexes, rules, exits)
            }
            Op::BreakRules => quote!(#on_break;),
            Op::Succeed => quote!(#on_success;),
            Op::Fallback | Op::Trace(_) => quote!(return None;),
            Op::Repeat(stores, block) => {
                let (names, block) =
                    (stores.iter().copied().map(make_store_ident), self.emit_block(block, exits));
                let size = quote!(0 #(+ #names.iter().len())*);
                quote!(loop { let previous_size = #size; #block if previous_size == #size { break; } })
            }
            Op::InitStore(id) => {
                let (name, store_type) =
                    (make_store_ident(*id), emit_store_type(&self.procedure.stores[*id]));
                quote!(let mut #name: #store_type = ::core::default::Default::default();)
            }
            Op::Sort(id) if is_choice_set(&self.procedure.stores[*id]) => quote!(),
            Op::Sort(id) => {
                let name = make_store_ident(*id);
                quote!(#name.sort();)
            }
            Op::Save(column, id) => {
                let (column, name) = (make_column_ident(*column), make_store_ident(*id));
                quote!(#column.push(#name.clone());)
            }
            Op::Restore(id, column, ordinal) => {
                let (name, column, ordinal) = (
                    make_store_ident(*id),
                    make_column_ident(*column),
                    self.emit_expr(ordinal, exits),
                );
                quote!(let #name = #column.get(#ordinal as usize)?.clone();)
            }
            Op::Set(id, expr) | Op::Insert(id, expr, _) => {
                let (name, value) = (make_store_ident(*id), self.emit_expr(expr, exits));
                if self.procedure.stores[*id].is_multi_valued {
                    quote!({ let value = #value; #name.insert(value); })
                } else {
                    quote!(#name = Some(#value);)
                }
            }
        }
    }

    fn emit_loop(
        &mut self,
        locals: &[LocalId],
        source: &LoopSource,
        exits: &Exits,
        emit_body: impl FnOnce(&mut Self) -> TokenStream,
    ) -> TokenStream {
        let names = Vec::from_iter(locals.iter().copied().map(make_local_ident));
        let (pattern, rows, bindings) = match source {
            LoopSource::Items(list) => {
                let Some((reader, value_type)) = self.find_list_field(list) else {
                    return quote!(return None;);
                };
                self.loop_variables.insert(locals[0], (reader, value_type.item_type()));
                let (value, reference) = (
                    reader.emit_value(&quote!(item), value_type.item_type(), &quote!(return None)),
                    self.emit_expr(list, exits),
                );
                let (items, item, index) = (reader.emit_iter(&reference), &names[0], &names[1]);
                (quote!((item, #index)), quote!(#items.zip(0_i64..)), quote!(let #item = #value;))
            }
            LoopSource::Values(id) if is_choice_set(&self.procedure.stores[*id]) => {
                let name = make_store_ident(*id);
                (quote!(#(#names)*), quote!(#name.iter()), quote!())
            }
            LoopSource::Values(id) => {
                let name = make_store_ident(*id);
                (quote!(index), quote!(0..#name.len()), quote!(#(let #names = #name[index];)*))
            }
            LoopSource::Rows(table, keys) => {
                let (table, keys) = (
                    format_ident!("table{}", table.index()),
                    Vec::from_iter(keys.iter().map(|key| self.emit_expr(key, exits))),
                );
                (quote!(&(#(#names,)*)), quote!(#table(#(#keys),*)), quote!())
            }
        };
        let block = emit_body(self);
        quote!(for #pattern in #rows { #bindings #block })
    }

    /// The reader of the field that contains `list`, and the list's type.
    fn find_list_field(&self, list: &Expr) -> Option<(&'e FieldReader<'e>, &'e Type)> {
        match list {
            Expr::Field(_, position) => self
                .inputs
                .readers
                .get(&position.schema_index)
                .map(|reader| (reader, &reader.field.value_type)),
            Expr::Local(id) => self.loop_variables.get(id).copied(),
            _ => None,
        }
    }

    fn emit_rules(
        &mut self,
        field_indexes: &[FieldIndex],
        text_indexes: &[TextFieldIndex],
        rules: &[Vec<Op>],
        exits: &Exits,
    ) -> TokenStream {
        let label = self.allocate_label();
        let exits = Exits { on_break: quote!(break #label), ..exits.clone() };
        let blocks = Vec::from_iter(rules.iter().map(|rule| self.emit_block(rule, &exits)));
        if field_indexes.is_empty() && text_indexes.is_empty() {
            return quote!(#label: { #(#blocks)* });
        }
        let (buckets, masks): (Vec<_>, Vec<_>) = (0..field_indexes.len())
            .map(|index| {
                (
                    format_ident!("bucket{}_{index}", self.label_count),
                    format_ident!("RULE_MASKS{}_{index}", self.label_count),
                )
            })
            .unzip();
        let word_count = rules.len().div_ceil(64);
        let field_indexes = Vec::from_iter(field_indexes.iter().zip(&buckets).zip(&masks).map(
            |((field_index, bucket), mask)| {
                let (bucket_lookup, width) =
                    (self.emit_bucket_lookup(field_index), field_index.rules.bucket_count());
                let rows = field_index
                    .rules
                    .iter_masks()
                    .map(|row| row.iter().copied().map(Literal::u64_unsuffixed))
                    .map(|row| quote!([#(#row),*]));
                quote! {
                    static #mask: [[u64; #width]; #word_count] = [#(#rows),*];
                    let #bucket = #bucket_lookup;
                }
            },
        ));
        let text_mask = format_ident!("text_mask{}", self.label_count);
        let mut mask_operands = Vec::from_iter(
            masks.iter().zip(&buckets).map(|(mask, bucket)| quote!(#mask[word][#bucket])),
        );
        let searches = (!text_indexes.is_empty()).then(|| {
            mask_operands.push(quote!(#text_mask[word]));
            let searches =
                text_indexes.iter().map(|text_index| self.emit_text_filter(text_index, &text_mask));
            quote!(let mut #text_mask = [u64::MAX; #word_count]; #(#searches)*)
        });
        let indices = 0..rules.len();
        quote!(#label: {
            #(#field_indexes)*
            #searches
            for word in 0..#word_count {
                let mut candidates = #(#mask_operands)&*;
                while candidates != 0 {
                    let rule = 64 * word + candidates.trailing_zeros() as usize;
                    candidates &= candidates - 1;
                    match rule { #(#indices => #blocks,)* _ => {} }
                }
            }
        })
    }

    /// Emits the code that clears the bits in `text_mask` of the rules that `text_index` filters out.
    fn emit_text_filter(&mut self, text_index: &TextFieldIndex, text_mask: &Ident) -> TokenStream {
        let (label, exits) = self.create_nested_block(&Exits::default());
        let (text, bytes) = (
            self.emit_expr(&text_index.value, &exits),
            Literal::byte_string(&text_index.to_bytes()),
        );
        quote!(#label: {
            static INDEX: __n::PackedTextIndex = __n::PackedTextIndex::new(#bytes);
            INDEX.filter_rules(#text, &mut #text_mask);
        })
    }

    fn emit_bucket_lookup(&mut self, field_index: &FieldIndex) -> TokenStream {
        let (label, missing) = (self.allocate_label(), field_index.rules.bucket_count() - 1);
        let value = self.emit_expr(
            &field_index.value,
            &Exits { on_failure: quote!(break #label #missing), ..Exits::default() },
        );
        let (key, (constructor, _)) = (
            make_variant_ident(field_index.key_function),
            emit_datum_accessors(match field_index.key_function {
                KeyFunction::Integer => ScalarKind::Integer,
                KeyFunction::Hundredths => ScalarKind::Decimal,
                KeyFunction::Length | KeyFunction::LengthAndFirstByte | KeyFunction::Hash => {
                    ScalarKind::Text
                }
            }),
        );
        let key = quote!(__n::KeyFunction::#key.compute_key(#constructor(#value)));
        match &field_index.buckets {
            Buckets::Dense(first, last) => {
                quote!(#label: { __n::find_dense_bucket(#key, #first, #last) })
            }
            Buckets::Sparse(boundaries) => {
                quote!(#label: { __n::find_sparse_bucket(#key, &[#(#boundaries),*]) })
            }
        }
    }

    fn emit_condition(&mut self, tested: &Condition, exits: &Exits) -> TokenStream {
        let value = |expr| self.emit_expr(expr, exits);
        match tested {
            Condition::Compare(test, operand_pair) => {
                let [a, b] = operand_pair.each_ref().map(value);
                match test {
                    Test::Less => quote!(#a < #b),
                    Test::LessEqual => quote!(#a <= #b),
                    Test::Greater => quote!(#a > #b),
                    Test::GreaterEqual => quote!(#a >= #b),
                    _ => quote!(#a != #b),
                }
            }
            Condition::InRange(expr, low, high) => {
                let value = value(expr);
                quote!(::core::matches!(#value, #low..=#high))
            }
            Condition::SameItem(operand_pair) => {
                let [a, b] = operand_pair.each_ref().map(value);
                quote!(::core::ptr::addr_eq(#a, #b))
            }
            Condition::OneOf(expr, constants) => {
                let (value, constants) = (value(expr), constants.iter().map(emit_constant));
                quote!({ let value = #value; #(value == #constants)||* })
            }
            Condition::Search(test, operand_pair) => {
                let (test, [text, substring]) =
                    (make_variant_ident(test), operand_pair.each_ref().map(value));
                quote!(__n::Test::#test.search_text(#text, #substring))
            }
            Condition::Matches(pattern, text) => {
                let (pattern, text) = (format_ident!("PATTERN{}", pattern.index()), value(text));
                quote!(#pattern.is_match(#text)?)
            }
            Condition::IsSet(id) => {
                let name = make_store_ident(*id);
                quote!(#name.iter().next().is_some())
            }
            Condition::Contains(id, expr) => {
                let (name, value) = (make_store_ident(*id), value(expr));
                if self.procedure.stores[*id].is_multi_valued {
                    quote!(#name.contains(&#value))
                } else {
                    quote!(#name == Some(#value))
                }
            }
            Condition::IsEmptyOrEquals(id, expr) => {
                let (name, value) = (make_store_ident(*id), value(expr));
                quote!(#name.is_none() || #name == Some(#value))
            }
            Condition::Any(block) => {
                let label = self.allocate_label();
                let block = self.emit_block(
                    block,
                    &Exits { on_success: quote!(break #label true), ..exits.clone() },
                );
                quote!(#label: { #block false })
            }
        }
    }

    /// Emits `expr` as an expression that needs no parentheses around it.
    fn emit_expr(&self, expr: &Expr, exits: &Exits) -> TokenStream {
        let (on_failure, value) = (&exits.on_failure, |expr| self.emit_expr(expr, exits));
        let or_fail = |option: TokenStream| quote!((match #option { Some(value) => value, None => #on_failure }));
        match expr {
            Expr::Constant(datum @ Datum::Integer(..0)) => {
                let negative = emit_constant(datum);
                quote!((#negative))
            }
            Expr::Constant(datum) => emit_constant(datum),
            Expr::Input => quote!(self),
            Expr::Local(id) => {
                let name = make_local_ident(*id);
                quote!(#name)
            }
            Expr::Field(record, position) => {
                let reader = &self.inputs.readers[&position.schema_index];
                reader.emit_value(
                    &reader.emit_reference(&value(record), on_failure),
                    &reader.field.value_type,
                    &quote!(return None),
                )
            }
            Expr::Stored(id) => {
                let name = make_store_ident(*id);
                or_fail(quote!(#name))
            }
            Expr::Shared(id) => {
                let (shared, cache) =
                    (format_ident!("shared{}", id.index()), format_ident!("cache{}", id.index()));
                or_fail(quote!(__n::get_or_compute(&#cache, &#shared)?))
            }
            Expr::Length(list) => {
                let items =
                    self.find_list_field(list).map(|(reader, _)| reader.emit_iter(&value(list)));
                quote!((#items.count() as i64))
            }
            Expr::ToDecimal(integer) => {
                let integer = value(integer);
                quote!(__root::Decimal::new(#integer, 0))
            }
            Expr::ToInteger(decimal) => {
                let decimal = value(decimal);
                quote!(#decimal.to_i64()?)
            }
            Expr::ParseNumber(text) => {
                let text = value(text);
                or_fail(quote!(__n::parse_decimal(#text)))
            }
            Expr::ChoiceToText(choice, names) => {
                let (choice, names) = (value(choice), names.iter().map(|name| name.as_str()));
                quote!((*(const { &[#(#names),*] }).get(#choice as usize)?))
            }
            Expr::TextToChoice(text, names) => {
                let (text, indices, names) =
                    (value(text), 0..names.len() as i64, names.iter().map(|name| name.as_str()));
                quote!((match #text { #(#names => #indices,)* _ => return None }))
            }
            Expr::Apply(Signature { function, operands, result }, operand_pair) => {
                let ([a, b], [(first, _), (second, _)], (_, method)) = (
                    operand_pair.each_ref().map(value),
                    operands.map(emit_datum_accessors),
                    emit_datum_accessors(*result),
                );
                let (function, kinds, result) = (
                    make_variant_ident(function),
                    operands.map(make_variant_ident),
                    make_variant_ident(result),
                );
                let signature = quote!(__n::Signature { function: __n::Function::#function, operands: [#(__n::ScalarKind::#kinds),*], result: __n::ScalarKind::#result });
                quote!((#signature).apply(#first(#a), #second(#b), arena)?.#method()?)
            }
            Expr::Extract(pattern, operand_pair) => {
                let (pattern, [text, template]) = (
                    format_ident!("PATTERN{}", pattern.index()),
                    operand_pair.each_ref().map(value),
                );
                or_fail(quote!(#pattern.extract(#text, #template, arena)?))
            }
        }
    }
}
