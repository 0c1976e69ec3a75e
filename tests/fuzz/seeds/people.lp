%rich(P)
%! sort person
%! sort colour = red, "sea green"
%! base age(person,=integer) total
%! base pays(person,time,real) plain
%! derived adult(person,time)
adult(P,T) :- age(P,A), time(T), A + T >= 18.
late(P,T) :- pays(P,T,_), not late(P,T-1).
rich(P) :- age(P,A), 9 < #sum { X,T : pays(P,T,X) }, N = 1..3, @floor(A,N) != -2 * (A \ 2).
likes(P,red) :- rich(P).
%* No one
   is that old. *%
:- age(P,A), A > 150.
:- #count { P : rich(P) } > 2.
