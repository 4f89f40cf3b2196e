//! The matchers: one decision tree for each root operator, in each of `simplify`, `rewrite` and `cover`.
//!
//! Each order of a rule's commutative nodes becomes a list of tests, and lists share their common beginnings. What a test
//! finds is named for its path from the root (`n_0_1` is a member of the second argument of the first), so the same test
//! has the same text in every rule.

use std::collections::BTreeMap;

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};

use super::expression::Writer;
use super::{index, operator, predicate, word};
use crate::model::*;

/// The arguments that lead from the root to a class.
type Path = Vec<usize>;

#[derive(Clone)]
enum Test {
    /// For each member of the class with this operator.
    Member(Path, NodeId),
    /// If the class is a constant.
    Constant(Path),
    /// If this holds.
    Holds(TokenStream),
}

impl PartialEq for Test {
    fn eq(&self, other: &Test) -> bool {
        match (self, other) {
            (Test::Member(a, first), Test::Member(b, second)) => a == b && first == second,
            (Test::Constant(a), Test::Constant(b)) => a == b,
            (Test::Holds(a), Test::Holds(b)) => a.to_string() == b.to_string(),
            _ => false,
        }
    }
}

enum Branch {
    Test(Test, Vec<Branch>),
    Leaf(TokenStream),
}

fn found_at(prefix: &str, path: &[usize]) -> Ident {
    format_ident!("{prefix}{}", path.iter().map(|step| format!("_{step}")).collect::<String>())
}

fn class_at(path: &[usize]) -> TokenStream {
    let (parent, at) = (found_at("n", &path[..path.len() - 1]), index(path[path.len() - 1]));
    quote!(#parent.args[#at])
}

fn is_constant(pattern: &Pattern) -> bool {
    match pattern {
        Pattern::Bind(_, inner) => is_constant(inner),
        Pattern::Node(node, _) => *node == Model::CONST,
        _ => false,
    }
}

fn count_bindings(pattern: &Pattern, uses: &mut [usize]) {
    match pattern {
        Pattern::Bind(id, inner) => {
            uses[*id] += 1;
            count_bindings(inner, uses);
        }
        Pattern::Node(_, parts) => parts.iter().for_each(|part| count_bindings(part, uses)),
        _ => {}
    }
}

/// For each variable, how often the pattern binds it or an expression asks about it.
fn constraints(rule: &Rule) -> Vec<usize> {
    let mut uses = vec![0; rule.variables.len()];
    count_bindings(&rule.pattern, &mut uses);
    let mut asked: Vec<VariableId> = rule.condition.iter().flat_map(Expr::free_variables).collect();
    rule.term.visit(&mut |part| {
        if let Term::Immediate(expr) = part {
            asked.extend(expr.free_variables());
        }
    });
    asked.into_iter().for_each(|id| uses[id] += 1);
    uses
}

/// The pattern in each order of its commutative nodes that can match something new.
fn orders(model: &Model, pattern: &Pattern, uses: &[usize]) -> Vec<Pattern> {
    let (id, parts) = match pattern {
        Pattern::Node(id, parts) => (*id, parts),
        Pattern::Bind(id, inner) => {
            return orders(model, inner, uses).into_iter().map(|inner| Pattern::Bind(*id, Box::new(inner))).collect();
        }
        _ => return vec![pattern.clone()],
    };
    let mut lists = vec![parts.clone()];
    if let [a, b, ..] = Vec::from_iter(model.nodes[id].values())[..]
        && model.nodes[id].commutative
    {
        let is_free = |part: &Pattern| match part {
            Pattern::Bind(id, inner) => uses[*id] == 1 && **inner == Pattern::Any,
            _ => *part == Pattern::Any,
        };
        if parts[a] != parts[b] && !(is_free(&parts[a]) && is_free(&parts[b])) {
            lists.push(parts.clone());
            lists[1].swap(a, b);
            // The graph keeps a constant second.
            lists.retain(|list| !is_constant(&list[a]) || is_constant(&list[b]));
        }
    }
    for at in 0..parts.len() {
        let with = |list: &[Pattern], part| [&list[..at], &[part], &list[at + 1..]].concat();
        let varied = lists.iter().flat_map(|list| orders(model, &list[at], uses).into_iter().map(|it| with(list, it)));
        lists = varied.collect();
    }
    lists.into_iter().map(|list| Pattern::Node(id, list)).collect()
}

/// One order of one rule, as tests.
struct Match<'m> {
    model: &'m Model,
    tests: Vec<Test>,
    /// The code for each variable that is bound.
    places: Vec<Option<TokenStream>>,
}

impl Match<'_> {
    /// Matches the parameters of the node at `path`; the cheap ones first.
    fn node(&mut self, id: NodeId, parts: &[Pattern], path: &[usize]) {
        let (node, name) = (&self.model.nodes[id], found_at("n", path));
        if let Some(at) = node.immediate() {
            self.part(&parts[at], quote!(#name.imm), path);
        }
        let mut values: Vec<(usize, usize)> = node.values().enumerate().collect();
        values.sort_by_key(|&(_, at)| !is_constant(&parts[at]));
        for (argument, at) in values {
            let path = [path, &[argument]].concat();
            self.part(&parts[at], class_at(&path), &path);
        }
    }

    /// Matches the immediate or the class that `place` is the code for.
    fn part(&mut self, pattern: &Pattern, place: TokenStream, path: &[usize]) {
        match pattern {
            Pattern::Any => {}
            Pattern::Bind(id, inner) => {
                match &self.places[*id] {
                    Some(first) => self.tests.push(Test::Holds(quote!(#first == #place))),
                    None => self.places[*id] = Some(place.clone()),
                }
                self.part(inner, place, path);
            }
            Pattern::Number(value) => {
                let value = word(*value);
                self.tests.push(Test::Holds(quote!(#place == #value)));
            }
            Pattern::Node(Model::CONST, parts) => {
                let name = found_at("c", path);
                self.tests.push(Test::Constant(path.to_vec()));
                self.part(&parts[0], quote!(#name), path);
            }
            Pattern::Node(id, parts) => {
                self.tests.push(Test::Member(path.to_vec(), *id));
                self.node(*id, parts, path);
            }
        }
    }
}

/// Writes what a rule does once it has matched.
struct Builder<'a> {
    writer: &'a Writer<'a>,
    statements: Vec<TokenStream>,
}

impl Builder<'_> {
    fn node(&mut self, id: NodeId, parts: &[Term]) -> TokenStream {
        let (node, operator) = (&self.writer.model.nodes[id], operator(self.writer.model, id));
        let immediate = node.immediate().map_or(quote!(0), |at| self.term(&parts[at]));
        let values: Vec<TokenStream> = node.values().map(|at| self.term(&parts[at])).collect();
        quote!(ENode::new(#operator, #immediate, &[#(#values),*]))
    }

    /// The code for a class or an immediate, which does not borrow the graph mutably.
    fn term(&mut self, term: &Term) -> TokenStream {
        let class = match term {
            Term::Value(id) => return self.writer.number(&Expr::variable(*id)),
            Term::Immediate(expr) => return self.writer.number(expr),
            Term::Node(Model::CONST, parts) => {
                let value = self.term(&parts[0]);
                quote!(graph.add_constant(#value))
            }
            Term::Node(id, parts) => {
                let node = self.node(*id, parts);
                quote!(graph.add(#node))
            }
            _ => unreachable!("a plan leaves only nodes, values and immediates to the graph"),
        };
        let name = format_ident!("t{}", self.statements.len());
        self.statements.push(quote!(let #name = #class;));
        quote!(#name)
    }

    fn action(&mut self, action: &Action) -> TokenStream {
        match action {
            Action::Simplify(term) => {
                let class = self.term(term);
                quote!(return Some((rule, #class));)
            }
            Action::Rewrite(id, parts) => {
                let node = self.node(*id, parts);
                quote!(graph.propose(rule, #node);)
            }
            Action::Cover { bindings, .. } => {
                let bindings = bindings.iter().map(|binding| match binding {
                    Binding::Immediate(expr) => self.writer.number(expr),
                    Binding::Class(term) => {
                        let class = self.term(term);
                        quote!(bound(#class))
                    }
                });
                quote!(graph.offer(rule, &[#(#bindings),*]);)
            }
        }
    }
}

/// The tests and the leaf for one order of a rule.
fn linearise(model: &Model, id: usize, pattern: &Pattern, requires: &Requirement) -> (Vec<Test>, TokenStream) {
    let rule = &model.rules[id];
    let mut matched = Match { model, tests: Vec::new(), places: vec![None; rule.variables.len()] };
    if let Pattern::Node(root, parts) = pattern {
        matched.node(*root, parts, &[]);
    }
    let Match { mut tests, places, .. } = matched;
    let read = |id: VariableId, aspect| {
        let place = places.get(id)?.as_ref()?;
        Some(match aspect {
            Aspect::KnownZeros => quote!(graph.facts(#place).zeros),
            Aspect::KnownOnes => quote!(graph.facts(#place).ones),
            Aspect::SignBits => quote!(graph.facts(#place).sign_bits),
            Aspect::Value | Aspect::Low | Aspect::High => place.clone(),
        })
    };
    let writer = Writer { model, read: &read };
    tests.extend(requires.iter().copied().map(predicate).map(|predicate| Test::Holds(quote!(graph.has(#predicate)))));
    tests.extend(rule.condition.iter().map(|condition| Test::Holds(writer.truth(condition))));
    let mut builder = Builder { writer: &writer, statements: Vec::new() };
    let (action, statements) = (builder.action(&rule.action), builder.statements);
    let places = std::iter::once(rule.span).chain(model.sources.trail(rule.span)).map(|span| {
        let (file, line) = model.sources.line(span);
        format!("{}:{line}", file.path.escape_debug())
    });
    let comment = format!(" {}, {}", name_of(&model.rules, id), Vec::from_iter(places).join(" through "));
    let id = index(id);
    (tests, quote!({ #[doc = #comment] let rule = RuleId(#id); #(#statements)* #action }))
}

/// With `keeps_order`, the new leaf is reached after all that the tree has.
fn insert(mut branches: &mut Vec<Branch>, tests: Vec<Test>, leaf: TokenStream, keeps_order: bool) {
    for test in tests {
        let first = if keeps_order { branches.len().saturating_sub(1) } else { 0 };
        let same =
            (first..branches.len()).find(|&at| matches!(&branches[at], Branch::Test(other, _) if *other == test));
        let at = same.unwrap_or_else(|| {
            branches.push(Branch::Test(test, Vec::new()));
            branches.len() - 1
        });
        let Branch::Test(_, inner) = &mut branches[at] else { unreachable!("it was found or pushed as a test") };
        branches = inner;
    }
    branches.push(Branch::Leaf(leaf));
}

fn write(model: &Model, branches: &[Branch], keeps_order: bool) -> TokenStream {
    let (mut code, mut walked) = (TokenStream::new(), Vec::new());
    for (at, branch) in branches.iter().enumerate() {
        code.extend(match branch {
            Branch::Leaf(leaf) => leaf.clone(),
            Branch::Test(Test::Holds(test), inner) => {
                let inner = write(model, inner, keeps_order);
                quote!(if #test { #inner })
            }
            Branch::Test(Test::Constant(path), inner) => {
                let (name, class, inner) = (found_at("c", path), class_at(path), write(model, inner, keeps_order));
                quote!(if let Some(#name) = graph.constant(#class) { #inner })
            }
            Branch::Test(Test::Member(path, _), _) if !keeps_order && walked.contains(&path) => continue,
            // One walk over a class serves every operator that is looked for in it.
            Branch::Test(Test::Member(path, _), _) => {
                walked.push(path);
                let served = if keeps_order { &branches[at..=at] } else { &branches[at..] };
                let arms = served.iter().filter_map(|branch| match branch {
                    Branch::Test(Test::Member(other, node), inner) if other == path => {
                        let (operator, inner) = (operator(model, *node), write(model, inner, keeps_order));
                        Some(quote!(#operator => { #inner }))
                    }
                    _ => None,
                });
                let (members, name, class) = (found_at("members", path), found_at("n", path), class_at(path));
                quote! {
                    let mut #members = graph.members(#class);
                    while let Some(#name) = #members.any(graph) { match #name.op { #(#arms)* _ => {} } }
                }
            }
        });
    }
    code
}

/// The function `name`, which dispatches to one for each root operator of the rules whose action is `wanted`.
fn matcher(model: &Model, name: &str, wanted: fn(&Action) -> bool, first_wins: bool) -> TokenStream {
    let mut trees: BTreeMap<NodeId, Vec<Branch>> = BTreeMap::new();
    for (id, rule) in model.rules.values().enumerate().filter(|(_, rule)| wanted(&rule.action)) {
        let Some(requires) = &rule.requires else { continue };
        for pattern in orders(model, &rule.pattern, &constraints(rule)) {
            let (tests, leaf) = linearise(model, id, &pattern, requires);
            insert(trees.entry(rule.root).or_default(), tests, leaf, first_wins);
        }
    }
    let (result, nothing) =
        if first_wins { (quote!(-> Option<(RuleId, Class)>), quote!(None)) } else { (quote!(), quote!()) };
    let names: Vec<Ident> = trees.keys().map(|&root| format_ident!("{name}_{}", name_of(&model.nodes, root))).collect();
    let operators = trees.keys().map(|&root| operator(model, root));
    let bodies = trees.values().map(|tree| write(model, tree, first_wins));
    let name = format_ident!("{name}");
    quote! {
        fn #name(graph: &mut Graph, n: &ENode) #result {
            match n.op { #(#operators => #names(graph, n),)* _ => { #nothing } }
        }

        #(fn #names(graph: &mut Graph, n: &ENode) #result { #bodies #nothing })*
    }
}

pub(super) fn matchers(model: &Model) -> TokenStream {
    let simplify = matcher(model, "simplify", |action| matches!(action, Action::Simplify(_)), true);
    let rewrite = matcher(model, "rewrite", |action| matches!(action, Action::Rewrite(..)), false);
    let cover = matcher(model, "cover", |action| matches!(action, Action::Cover { .. }), false);
    quote! {
        #[inline]
        fn bound(class: Class) -> u32 { usize::from(class) as u32 }

        #simplify #rewrite #cover
    }
}
