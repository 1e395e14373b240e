//! Interned terms, in two layers: the theory's shared pool, and a local pool for the lifetime of one query.

use optacc_runtime::{Map, Number, Temporal};
use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

use super::{Arguments, Functor, Individual, Interner, Tag, Term, TextInterner};

/// Where a functor comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FunctorKind {
    /// It is written in the source.
    Named,
    /// A Skolem function, generated for an `exists`.
    Skolem,
    /// A predicate that the compiler generates. No message may mention it.
    Auxiliary,
}

/// Properties of a term that are cached, so that reading them needs no traversal.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct TermMetadata {
    pub depth: u32,
    pub has_variable: bool,
    /// It contains a Skolem term or an [`Individual::Any`].
    pub has_unnamed: bool,
}

/// One layer of interned terms.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Pool {
    texts: TextInterner,
    /// Two words for a number, and three for a date or a timestamp.
    numbers: Interner<u64>,
    /// Name, arity and kind.
    functors: Interner<Term>,
    /// Functor, then arguments.
    compounds: Interner<Term>,
    metadata: Vec<TermMetadata>,
}

impl Pool {
    pub fn empty() -> &'static Pool {
        static EMPTY: Pool = Pool {
            texts: TextInterner::new(),
            numbers: Interner::new(),
            functors: Interner::new(),
            compounds: Interner::new(),
            metadata: Vec::new(),
        };
        &EMPTY
    }

    /// Appends `upper`, a layer that was built on this one.
    pub fn append_layer(&mut self, upper: Pool) {
        self.texts.append_layer(upper.texts);
        self.numbers.append_layer(upper.numbers);
        self.functors.append_layer(upper.functors);
        self.compounds.append_layer(upper.compounds);
        self.metadata.extend(upper.metadata);
    }

    /// Like `as_terms` and the `find_` methods, this is valid only for a pool that has no layer below it.
    #[inline]
    pub fn as_text(&self, term: Term) -> Option<&SmolStr> {
        self.texts.store.texts.get(term.index()).filter(|_| term.has_tag(Tag::Text))
    }

    #[inline]
    pub fn as_terms(&self) -> Terms<'_> {
        Terms::new(self, Pool::default())
    }

    /// The term for `text`, if the pool has one.
    #[inline]
    pub fn find_text(&self, text: &str) -> Option<Term> {
        self.texts.find(text).map(|index| Term::from_tag(Tag::Text, index))
    }

    #[inline]
    pub fn find_functor(&self, name: &str, arity: usize) -> Option<Functor> {
        let index = self.functors.find(&make_functor_key(
            self.find_text(name)?,
            arity,
            FunctorKind::Named,
        ))?;
        Functor::try_new(Functor::RESERVED + index, arity)
    }

    #[inline]
    pub fn clear(&mut self) {
        self.texts.clear();
        self.numbers.clear();
        self.functors.clear();
        self.compounds.clear();
        self.metadata.clear();
    }

    #[inline]
    pub fn memory_usage(&self) -> usize {
        self.texts.memory_usage()
            + self.numbers.memory_usage()
            + self.functors.memory_usage()
            + self.compounds.memory_usage()
            + size_of_val(self.metadata.as_slice())
    }

    pub fn iter_texts(&self) -> impl Iterator<Item = &str> {
        self.texts.iter()
    }
}

#[inline]
fn make_functor_key(name: Term, arity: usize, kind: FunctorKind) -> [Term; 3] {
    [name, Term::from_usize(arity), Term::from_usize(kind as usize)]
}

/// A shared pool, and a local pool for the terms that the shared one does not contain.
pub struct Terms<'a> {
    shared: &'a Pool,
    pub local: Pool,
}

impl<'a> Terms<'a> {
    #[inline]
    pub fn new(shared: &'a Pool, local: Pool) -> Self {
        Self { shared, local }
    }

    #[inline]
    pub fn shared(&self) -> &'a Pool {
        self.shared
    }

    #[inline]
    pub fn intern_text(&mut self, text: &str) -> Term {
        Term::from_tag(Tag::Text, self.local.texts.intern_layered(&self.shared.texts, text).0)
    }

    #[inline]
    pub fn as_text(&self, term: Term) -> Option<&str> {
        term.has_tag(Tag::Text).then(|| self.get_stored_text(term).as_str())
    }

    /// `term` must be text.
    #[inline]
    pub(super) fn get_stored_text(&self, term: Term) -> &SmolStr {
        let (shared, local) = (&self.shared.texts.store.texts, &self.local.texts.store.texts);
        shared.get(term.index()).unwrap_or_else(|| &local[term.index() - shared.len()])
    }

    #[inline]
    pub fn intern_number(&mut self, number: Number) -> Term {
        number.as_integer().and_then(Term::from_small_integer).unwrap_or_else(|| {
            Term::from_tag(
                Tag::Number,
                self.local.numbers.intern_layered(&self.shared.numbers, &number.to_bits()).0,
            )
        })
    }

    #[inline]
    pub fn as_number(&self, term: Term) -> Option<Number> {
        match term.tag() {
            Tag::Integer => Some(term.to_integer().into()),
            Tag::Number => {
                let bits = self.local.numbers.get_layered(&self.shared.numbers, term.index());
                bits.try_into().ok().map(Number::from_bits)
            }
            _ => None,
        }
    }

    pub(crate) fn intern_temporal(&mut self, temporal: Temporal) -> Term {
        Term::from_tag(
            Tag::Number,
            self.local.numbers.intern_layered(&self.shared.numbers, &temporal.to_bits()).0,
        )
    }

    #[inline]
    pub fn as_temporal(&self, term: Term) -> Option<Temporal> {
        let bits = term
            .has_tag(Tag::Number)
            .then(|| self.local.numbers.get_layered(&self.shared.numbers, term.index()))?;
        Temporal::from_bits(bits.try_into().ok()?)
    }

    /// `None` if `arity`, or the number of functors, exceeds its limit.
    #[inline]
    pub fn intern_functor(&mut self, name: &str, arity: usize) -> Option<Functor> {
        let name = self.intern_text(name);
        self.intern_functor_key(name, arity, FunctorKind::Named)
    }

    /// A functor that differs from every other.
    pub(crate) fn new_functor(&mut self, arity: usize, kind: FunctorKind) -> Option<Functor> {
        self.intern_functor_key(Term::from_usize(self.functor_count()), arity, kind)
    }

    #[inline]
    fn intern_functor_key(
        &mut self,
        name: Term,
        arity: usize,
        kind: FunctorKind,
    ) -> Option<Functor> {
        let key = make_functor_key(name, arity, kind);
        let index =
            Functor::RESERVED + self.local.functors.intern_layered(&self.shared.functors, &key).0;
        Functor::try_new(index, arity)
    }

    /// One more than the highest index of a functor.
    #[inline]
    pub(crate) fn functor_count(&self) -> usize {
        Functor::RESERVED + self.shared.functors.len() + self.local.functors.len()
    }

    /// Every functor that is not built in.
    pub fn iter_functors(&self) -> impl Iterator<Item = Functor> {
        let keys = self.shared.functors.iter().chain(self.local.functors.iter());
        keys.zip(Functor::RESERVED..).map(|(key, index)| Functor::new(index, key[1].index()))
    }

    #[inline]
    fn get_functor_key(&self, functor: Functor) -> Option<&[Term]> {
        let index = functor.index().checked_sub(Functor::RESERVED)?;
        Some(self.local.functors.get_layered(&self.shared.functors, index))
    }

    /// Empty unless the functor is [`FunctorKind::Named`].
    pub fn get_name(&self, functor: Functor) -> &str {
        self.get_functor_key(functor).and_then(|key| self.as_text(key[0])).unwrap_or_default()
    }

    #[inline]
    pub fn get_kind(&self, functor: Functor) -> FunctorKind {
        let kinds = [FunctorKind::Named, FunctorKind::Skolem, FunctorKind::Auxiliary];
        let built_in_kind =
            if functor == Functor::MEMBER { FunctorKind::Auxiliary } else { FunctorKind::Named };
        self.get_functor_key(functor).map_or(built_in_kind, |key| kinds[key[2].index()])
    }

    pub fn intern_compound(&mut self, functor: Functor, arguments: &[Term]) -> Term {
        let mut key = Arguments::new();
        key.push(Term::from_usize(functor.0 as usize));
        key.extend_from_slice(arguments);
        let (index, is_new) = self.local.compounds.intern_layered(&self.shared.compounds, &key);
        if is_new {
            let mut metadata = TermMetadata {
                has_unnamed: self.get_kind(functor) == FunctorKind::Skolem,
                ..TermMetadata::default()
            };
            for argument_metadata in arguments.iter().map(|&argument| self.get_metadata(argument)) {
                metadata.depth = metadata.depth.max(argument_metadata.depth + 1);
                metadata.has_variable |= argument_metadata.has_variable;
                metadata.has_unnamed |= argument_metadata.has_unnamed;
            }
            self.local.metadata.push(metadata);
        }
        Term::with_functor(Tag::Compound, functor, index)
    }

    /// Empty unless `term` is a compound.
    #[inline]
    pub fn get_arguments(&self, term: Term) -> &[Term] {
        if !term.has_tag(Tag::Compound) {
            return &[];
        }
        &self.local.compounds.get_layered(&self.shared.compounds, term.arguments_index())[1..]
    }

    #[inline]
    pub fn get_metadata(&self, term: Term) -> TermMetadata {
        match term.tag() {
            Tag::Compound => match term.arguments_index().checked_sub(self.shared.metadata.len()) {
                Some(index) => self.local.metadata[index],
                None => self.shared.metadata[term.arguments_index()],
            },
            tag => TermMetadata {
                depth: 0,
                has_variable: tag == Tag::Variable,
                has_unnamed: matches!(term.as_individual(), Some(Individual::Any(_))),
            },
        }
    }

    #[inline]
    pub fn is_ground(&self, term: Term) -> bool {
        !self.get_metadata(term).has_variable
    }

    pub fn has_skolem(&self, term: Term) -> bool {
        self.iter_subterms(term, |term| self.get_metadata(term).has_unnamed).any(|term| {
            term.has_tag(Tag::Compound) && self.get_kind(term.functor()) == FunctorKind::Skolem
        })
    }

    pub fn intern_list(&mut self, items: &[Term], tail: Term) -> Term {
        items
            .iter()
            .rev()
            .fold(tail, |tail, &item| self.intern_compound(Functor::CONS, &[item, tail]))
    }

    /// The items of `list`, excluding its tail.
    #[inline]
    pub fn iter_items(&self, mut list: Term) -> impl Iterator<Item = Term> {
        std::iter::from_fn(move || {
            let &[item, rest] = self.get_arguments(list) else { return None };
            list.has_functor(Functor::CONS).then(|| {
                list = rest;
                item
            })
        })
    }

    /// `term` and its subterms, in prefix order. Descends only into terms that satisfy `should_descend`.
    pub fn iter_subterms(
        &self,
        term: Term,
        should_descend: impl Fn(Term) -> bool,
    ) -> impl Iterator<Item = Term> {
        let mut stack = Arguments::from_slice(&[term]);
        std::iter::from_fn(move || {
            let term = stack.pop()?;
            if should_descend(term) {
                stack.extend(self.get_arguments(term).iter().rev().copied());
            }
            Some(term)
        })
    }

    /// Each occurrence of a variable, in prefix order.
    #[inline]
    pub fn iter_variables(&self, term: Term) -> impl Iterator<Item = Term> {
        self.iter_subterms(term, |term| !self.is_ground(term))
            .filter(|term| term.has_tag(Tag::Variable))
    }

    /// One more than the highest index of a variable in `terms`.
    pub fn count_variables<'t>(&self, terms: impl IntoIterator<Item = &'t Term>) -> usize {
        let mut count = 0;
        for &term in terms {
            for variable in self.iter_variables(term) {
                count = count.max(variable.index() + 1);
            }
        }
        count
    }

    /// Whether some binding of its variables makes `pattern` the ground term `instance`.
    pub fn matches_pattern(&self, pattern: Term, instance: Term) -> bool {
        let mut bindings = smallvec::SmallVec::<[(Term, Term); 4]>::new();
        let mut pairs = smallvec::SmallVec::<[(Term, Term); 8]>::from_slice(&[(pattern, instance)]);
        while let Some((pattern, instance)) = pairs.pop() {
            if pattern.has_tag(Tag::Variable) {
                match bindings.iter().find(|binding| binding.0 == pattern) {
                    Some(binding) if binding.1 != instance => return false,
                    Some(_) => {}
                    None => bindings.push((pattern, instance)),
                }
            } else if pattern != instance {
                if self.is_ground(pattern) || !instance.has_functor(pattern.functor()) {
                    return false;
                }
                pairs.extend(
                    self.get_arguments(pattern)
                        .iter()
                        .copied()
                        .zip(self.get_arguments(instance).iter().copied()),
                );
            }
        }
        true
    }

    /// Binds the arguments of `pattern`, which are variables, to those of `instance`, and substitutes them in `term`.
    pub fn substitute_from_instance(&mut self, term: Term, pattern: Term, instance: Term) -> Term {
        let values: Map<Term, Term> = self
            .get_arguments(pattern)
            .iter()
            .copied()
            .zip(self.get_arguments(instance).iter().copied())
            .collect();
        self.substitute_variables(term, |variable| *values.get(&variable).unwrap_or(&variable))
    }

    /// Replaces each variable in `term` with `map_variable(variable)`.
    pub fn substitute_variables(
        &mut self,
        term: Term,
        mut map_variable: impl FnMut(Term) -> Term,
    ) -> Term {
        let subterms = self.collect_open_subterms(term);
        let mut replacements = Arguments::from_slice(&subterms);
        for subterm in &mut replacements {
            if subterm.has_tag(Tag::Variable) {
                *subterm = map_variable(*subterm);
            }
        }
        self.rebuild_term(&subterms, &replacements)
    }

    /// `term` and its subterms in prefix order, without the subterms of ground terms.
    fn collect_open_subterms(&self, term: Term) -> Arguments {
        self.iter_subterms(term, |term| !self.is_ground(term)).collect()
    }

    /// Interns the term that has the structure of `subterms`, with each leaf taken from `replacements`.
    fn rebuild_term(&mut self, subterms: &[Term], replacements: &[Term]) -> Term {
        let mut stack = Arguments::new();
        for (&original, &replacement) in subterms.iter().zip(replacements).rev() {
            if original.has_tag(Tag::Compound) && !self.is_ground(original) {
                let start = stack.len() - original.functor().arity();
                let arguments: Arguments = stack.drain(start..).rev().collect();
                stack.push(self.intern_compound(original.functor(), &arguments));
            } else {
                stack.push(replacement);
            }
        }
        stack[0]
    }
}
