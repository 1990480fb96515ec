<?xml version="1.0" encoding="UTF-8"?>
<!-- FICTIONAL: the Lighthouse Cats Act was invented for the bakeoff quickstart. It is not a real law. -->
<Law Era="Reiwa" Lang="ja" LawType="Act" Num="9001" Year="1">
  <LawNum>令和元年架空法律第九千一号</LawNum>
  <LawBody>
    <LawTitle Kana="とうだいねこほう" Abbrev="">灯台猫法</LawTitle>
    <EnactStatement>この法律は、架空のものであり、実在の法令ではない。</EnactStatement>
    <MainProvision>
      <Chapter Num="1">
        <ChapterTitle>第一章　総則</ChapterTitle>
        <Article Num="1">
          <ArticleCaption>（目的）</ArticleCaption>
          <ArticleTitle>第一条</ArticleTitle>
          <Paragraph Num="1">
            <ParagraphNum/>
            <ParagraphSentence>
              <Sentence>この法律は、灯台に住む猫の任務及び処遇を定めることにより、夜の海の安全と猫の健やかな暮らしを守ることを目的とする。</Sentence>
            </ParagraphSentence>
          </Paragraph>
        </Article>
        <Article Num="2">
          <ArticleCaption>（定義）</ArticleCaption>
          <ArticleTitle>第二条</ArticleTitle>
          <Paragraph Num="1">
            <ParagraphNum/>
            <ParagraphSentence>
              <Sentence>この法律において、次の各号に掲げる用語の意義は、当該各号に定めるところによる。</Sentence>
            </ParagraphSentence>
            <Item Num="1">
              <ItemTitle>一</ItemTitle>
              <ItemSentence>
                <Column Num="1">
                  <Sentence>灯台猫</Sentence>
                </Column>
                <Column Num="2">
                  <Sentence>灯台に住み、海を見守る猫をいう。</Sentence>
                </Column>
              </ItemSentence>
            </Item>
            <Item Num="2">
              <ItemTitle>二</ItemTitle>
              <ItemSentence>
                <Column Num="1">
                  <Sentence>灯台守</Sentence>
                </Column>
                <Column Num="2">
                  <Sentence>灯台を管理し、猫の世話をする者をいう。</Sentence>
                </Column>
              </ItemSentence>
            </Item>
          </Paragraph>
        </Article>
        <Article Num="3">
          <ArticleCaption>（国の責務）</ArticleCaption>
          <ArticleTitle>第三条</ArticleTitle>
          <Paragraph Num="1">
            <ParagraphNum/>
            <ParagraphSentence>
              <Sentence>国は、全ての灯台に一匹以上の猫が置かれるよう、五年ごとに計画を定め、これを実施する責務を有する。</Sentence>
            </ParagraphSentence>
          </Paragraph>
        </Article>
        <Article Num="4">
          <ArticleCaption>（猫の日）</ArticleCaption>
          <ArticleTitle>第四条</ArticleTitle>
          <Paragraph Num="1">
            <ParagraphNum/>
            <ParagraphSentence>
              <Sentence>灯台猫への理解を深めるため、毎年十一月二日を猫の日とし、この日には灯台を無料で公開する。</Sentence>
            </ParagraphSentence>
          </Paragraph>
        </Article>
      </Chapter>
      <Chapter Num="2">
        <ChapterTitle>第二章　任用</ChapterTitle>
        <Article Num="5">
          <ArticleCaption>（採用試験）</ArticleCaption>
          <ArticleTitle>第五条</ArticleTitle>
          <Paragraph Num="1">
            <ParagraphNum/>
            <ParagraphSentence>
              <Sentence>灯台猫の採用試験は、毎年四月に、跳躍及び暗闇での視力について行う。</Sentence>
            </ParagraphSentence>
          </Paragraph>
          <Paragraph Num="2">
            <ParagraphNum>２</ParagraphNum>
            <ParagraphSentence>
              <Sentence>受験の手数料は、一匹につき八百円とする。</Sentence>
            </ParagraphSentence>
          </Paragraph>
        </Article>
        <Article Num="6">
          <ArticleCaption>（欠格事由）</ArticleCaption>
          <ArticleTitle>第六条</ArticleTitle>
          <Paragraph Num="1">
            <ParagraphNum/>
            <ParagraphSentence>
              <Sentence>次の各号のいずれかに該当する猫は、灯台猫となることができない。</Sentence>
            </ParagraphSentence>
            <Item Num="1">
              <ItemTitle>一</ItemTitle>
              <ItemSentence>
                <Sentence>生後六月に満たない猫</Sentence>
              </ItemSentence>
            </Item>
            <Item Num="2">
              <ItemTitle>二</ItemTitle>
              <ItemSentence>
                <Sentence>過去二年以内に漁船から魚を盗んだ猫</Sentence>
              </ItemSentence>
            </Item>
          </Paragraph>
        </Article>
        <Article Num="7">
          <ArticleCaption>（見習期間）</ArticleCaption>
          <ArticleTitle>第七条</ArticleTitle>
          <Paragraph Num="1">
            <ParagraphNum/>
            <ParagraphSentence>
              <Sentence Num="1" Function="main">新たに採用された猫の見習期間は、九十日とする。</Sentence>
              <Sentence Num="2" Function="proviso">ただし、高い所を怖がる猫については、三十日に限り延長することができる。</Sentence>
            </ParagraphSentence>
          </Paragraph>
        </Article>
        <Article Num="8">
          <ArticleCaption>（名簿の登録）</ArticleCaption>
          <ArticleTitle>第八条</ArticleTitle>
          <Paragraph Num="1">
            <ParagraphNum/>
            <ParagraphSentence>
              <Sentence>灯台守は、猫を採用した日から十四日以内に、その名前、毛色及び尾の長さについて、港長の備える名簿の登録を受けなければならない。</Sentence>
            </ParagraphSentence>
          </Paragraph>
        </Article>
        <Article Num="9">
          <ArticleCaption>（首輪）</ArticleCaption>
          <ArticleTitle>第九条</ArticleTitle>
          <Paragraph Num="1">
            <ParagraphNum/>
            <ParagraphSentence>
              <Sentence>灯台猫は、勤務中、重さ二十グラム以下の青い首輪を着けなければならない。</Sentence>
            </ParagraphSentence>
          </Paragraph>
          <Paragraph Num="2">
            <ParagraphNum>２</ParagraphNum>
            <ParagraphSentence>
              <Sentence>前項の首輪は、三年ごとに港長が交付する。</Sentence>
            </ParagraphSentence>
          </Paragraph>
        </Article>
        <Article Num="10">
          <ArticleCaption>（転勤）</ArticleCaption>
          <ArticleTitle>第十条</ArticleTitle>
          <Paragraph Num="1">
            <ParagraphNum/>
            <ParagraphSentence>
              <Sentence>港長は、灯台猫に他の灯台への転勤を命ずるときは、六十日前までに、赴任先の匂いの付いた布を届けなければならない。</Sentence>
            </ParagraphSentence>
          </Paragraph>
        </Article>
        <Article Num="11">
          <ArticleTitle>第十一条</ArticleTitle>
          <Paragraph Num="1">
            <ParagraphNum/>
            <ParagraphSentence>
              <Sentence>削除</Sentence>
            </ParagraphSentence>
          </Paragraph>
        </Article>
        <Article Num="12">
          <ArticleCaption>（定年）</ArticleCaption>
          <ArticleTitle>第十二条</ArticleTitle>
          <Paragraph Num="1">
            <ParagraphNum/>
            <ParagraphSentence>
              <Sentence Num="1" Function="main">灯台猫の定年は、十五歳とする。</Sentence>
              <Sentence Num="2" Function="proviso">ただし、本猫が窓辺を離れようとしないときは、二年を限り勤務を続けさせることができる。</Sentence>
            </ParagraphSentence>
          </Paragraph>
        </Article>
        <Article Num="12_2">
          <ArticleCaption>（再任用）</ArticleCaption>
          <ArticleTitle>第十二条の二</ArticleTitle>
          <Paragraph Num="1">
            <ParagraphNum/>
            <ParagraphSentence>
              <Sentence>港長は、定年により退職した猫を、一年を超えない任期で、子猫の指導係として再任用することができる。</Sentence>
            </ParagraphSentence>
          </Paragraph>
        </Article>
      </Chapter>
      <Chapter Num="3">
        <ChapterTitle>第三章　勤務</ChapterTitle>
        <Article Num="13">
          <ArticleCaption>（勤務時間）</ArticleCaption>
          <ArticleTitle>第十三条</ArticleTitle>
          <Paragraph Num="1">
            <ParagraphNum/>
            <ParagraphSentence>
              <Sentence>灯台猫の勤務時間は、日没から日の出までの間において、一日につき六時間を超えてはならない。</Sentence>
            </ParagraphSentence>
          </Paragraph>
        </Article>
        <Article Num="14">
          <ArticleCaption>（夜間の巡回）</ArticleCaption>
          <ArticleTitle>第十四条</ArticleTitle>
          <Paragraph Num="1">
            <ParagraphNum/>
            <ParagraphSentence>
              <Sentence>灯台猫は、夜間、二時間ごとに階段及び灯室を巡回し、異常があれば直ちに灯台守を起こさなければならない。</Sentence>
            </ParagraphSentence>
          </Paragraph>
        </Article>
        <Article Num="15">
          <ArticleCaption>（濃霧の警報）</ArticleCaption>
          <ArticleTitle>第十五条</ArticleTitle>
          <Paragraph Num="1">
            <ParagraphNum/>
            <ParagraphSentence>
              <Sentence>灯台猫は、濃霧により五百メートル先の船が見えないときは、警報として、一分ごとに三回鳴かなければならない。</Sentence>
            </ParagraphSentence>
          </Paragraph>
        </Article>
        <Article Num="16">
          <ArticleCaption>（<Ruby>鼠<Rt>ねずみ</Rt></Ruby>の捕獲）</ArticleCaption>
          <ArticleTitle>第十六条</ArticleTitle>
          <Paragraph Num="1">
            <ParagraphNum/>
            <ParagraphSentence>
              <Sentence>灯台猫は、電線をかじる鼠を見つけたときは、これを捕獲し、二十四時間以内に灯台の外へ放さなければならない。</Sentence>
            </ParagraphSentence>
          </Paragraph>
        </Article>
        <Article Num="17">
          <ArticleCaption>（レンズの保護）</ArticleCaption>
          <ArticleTitle>第十七条</ArticleTitle>
          <Paragraph Num="1">
            <ParagraphNum/>
            <ParagraphSentence>
              <Sentence>何人も、灯室のレンズから一メートル以内で、猫に爪を研がせ、又は毛繕いをさせてはならない。</Sentence>
            </ParagraphSentence>
          </Paragraph>
        </Article>
        <Article Num="18">
          <ArticleCaption>（遭難の通報）</ArticleCaption>
          <ArticleTitle>第十八条</ArticleTitle>
          <Paragraph Num="1">
            <ParagraphNum/>
            <ParagraphSentence>
              <Sentence>灯台猫は、船の遭難を認めたときは、五分以内に鐘のひもを引いて、灯台守に通報しなければならない。</Sentence>
            </ParagraphSentence>
          </Paragraph>
        </Article>
        <Article Num="19">
          <ArticleCaption>（昼寝の権利）</ArticleCaption>
          <ArticleTitle>第十九条</ArticleTitle>
          <Paragraph Num="1">
            <ParagraphNum/>
            <ParagraphSentence>
              <Sentence>灯台猫は、一日につき十四時間以上の昼寝をする権利を有する。</Sentence>
            </ParagraphSentence>
          </Paragraph>
          <Paragraph Num="2">
            <ParagraphNum>２</ParagraphNum>
            <ParagraphSentence>
              <Sentence>灯台守は、津波又は火災の場合を除き、これを妨げてはならない。</Sentence>
            </ParagraphSentence>
          </Paragraph>
        </Article>
        <Article Num="20">
          <ArticleCaption>（年次休暇）</ArticleCaption>
          <ArticleTitle>第二十条</ArticleTitle>
          <Paragraph Num="1">
            <ParagraphNum/>
            <ParagraphSentence>
              <Sentence>灯台守は、六月以上続けて勤務した猫に対し、一年につき二十日の年次休暇を与えなければならない。</Sentence>
            </ParagraphSentence>
          </Paragraph>
        </Article>
        <Article Num="20_2">
          <ArticleCaption>（育児休業）</ArticleCaption>
          <ArticleTitle>第二十条の二</ArticleTitle>
          <Paragraph Num="1">
            <ParagraphNum/>
            <ParagraphSentence>
              <Sentence Num="1">子を産んだ灯台猫は、その子が生後百二十日に達するまで、育児休業をすることができる。</Sentence>
              <Sentence Num="2">この間、年次休暇の日数は、減らさない。</Sentence>
            </ParagraphSentence>
          </Paragraph>
        </Article>
        <Article Num="20_2_2">
          <ArticleCaption>（代理の猫）</ArticleCaption>
          <ArticleTitle>第二十条の二の二</ArticleTitle>
          <Paragraph Num="1">
            <ParagraphNum/>
            <ParagraphSentence>
              <Sentence>灯台猫が育児休業又は病気により七日以上勤務を離れるときは、港長は、隣の灯台から代わりの者を派遣しなければならない。</Sentence>
            </ParagraphSentence>
          </Paragraph>
        </Article>
        <Article Num="21">
          <ArticleCaption>（荒天時の避難）</ArticleCaption>
          <ArticleTitle>第二十一条</ArticleTitle>
          <Paragraph Num="1">
            <ParagraphNum/>
            <ParagraphSentence>
              <Sentence>風速が毎秒二十五メートルを超えるときは、灯台守は、巡回を中止させ、猫を地下室に避難させなければならない。</Sentence>
            </ParagraphSentence>
          </Paragraph>
        </Article>
      </Chapter>
      <Chapter Num="4">
        <ChapterTitle>第四章　給与及び福利</ChapterTitle>
        <Article Num="22">
          <ArticleCaption>（魚の支給）</ArticleCaption>
          <ArticleTitle>第二十二条</ArticleTitle>
          <Paragraph Num="1">
            <ParagraphNum/>
            <ParagraphSentence>
              <Sentence>灯台守は、毎日朝夕の二回、灯台猫に八十グラム以上の魚を支給しなければならない。</Sentence>
            </ParagraphSentence>
          </Paragraph>
          <Paragraph Num="2">
            <ParagraphNum>２</ParagraphNum>
            <ParagraphSentence>
              <Sentence>支給する<Ruby>鰯<Rt>いわし</Rt></Ruby>は、あらかじめ骨を除くものとする。</Sentence>
            </ParagraphSentence>
          </Paragraph>
        </Article>
        <Article Num="23">
          <ArticleCaption>（寒冷地手当）</ArticleCaption>
          <ArticleTitle>第二十三条</ArticleTitle>
          <Paragraph Num="1">
            <ParagraphNum/>
            <ParagraphSentence>
              <Sentence>流氷の着く岬に勤務する猫には、十二月から翌年三月まで、月額三千円の寒冷地手当を支給する。</Sentence>
            </ParagraphSentence>
          </Paragraph>
        </Article>
        <Article Num="24">
          <ArticleCaption>（飲み水）</ArticleCaption>
          <ArticleTitle>第二十四条</ArticleTitle>
          <Paragraph Num="1">
            <ParagraphNum/>
            <ParagraphSentence>
              <Sentence>灯台守は、灯台の各階に塩分を含まない飲み水を備え、十二時間ごとにこれを取り替えなければならない。</Sentence>
            </ParagraphSentence>
          </Paragraph>
        </Article>
        <Article Num="25">
          <ArticleCaption>（寝床の基準）</ArticleCaption>
          <ArticleTitle>第二十五条</ArticleTitle>
          <Paragraph Num="1">
            <ParagraphNum/>
            <ParagraphSentence>
              <Sentence>灯台猫の寝床は、次に掲げる基準に適合するものでなければならない。</Sentence>
            </ParagraphSentence>
            <Item Num="1">
              <ItemTitle>一</ItemTitle>
              <ItemSentence>
                <Sentence>南向きの窓から二メートル以内にあること。</Sentence>
              </ItemSentence>
            </Item>
            <Item Num="2">
              <ItemTitle>二</ItemTitle>
              <ItemSentence>
                <Sentence>毛布を二枚以上備えること。</Sentence>
              </ItemSentence>
            </Item>
          </Paragraph>
        </Article>
        <Article Num="26">
          <ArticleCaption>（健康診断）</ArticleCaption>
          <ArticleTitle>第二十六条</ArticleTitle>
          <Paragraph Num="1">
            <ParagraphNum/>
            <ParagraphSentence>
              <Sentence>灯台守は、六月ごとに、灯台猫に獣医師による健康診断を受けさせ、体重及びひげの本数を記録しなければならない。</Sentence>
            </ParagraphSentence>
          </Paragraph>
        </Article>
        <Article Num="27">
          <ArticleCaption>（療養の補償）</ArticleCaption>
          <ArticleTitle>第二十七条</ArticleTitle>
          <Paragraph Num="1">
            <ParagraphNum/>
            <ParagraphSentence>
              <Sentence>灯台猫が勤務中に負傷したときは、国は、三十万円を限度として、その療養に必要な費用を補償する。</Sentence>
            </ParagraphSentence>
          </Paragraph>
        </Article>
        <Article Num="28">
          <ArticleCaption>（退職年金）</ArticleCaption>
          <ArticleTitle>第二十八条</ArticleTitle>
          <Paragraph Num="1">
            <ParagraphNum/>
            <ParagraphSentence>
              <Sentence>十年以上勤務して退職した猫には、その生涯にわたり、退職年金として毎年かつお節十二本を給付する。</Sentence>
            </ParagraphSentence>
          </Paragraph>
        </Article>
      </Chapter>
      <Chapter Num="5">
        <ChapterTitle>第五章　雑則</ChapterTitle>
        <Article Num="29">
          <ArticleCaption>（見学者の心得）</ArticleCaption>
          <ArticleTitle>第二十九条</ArticleTitle>
          <Paragraph Num="1">
            <ParagraphNum/>
            <ParagraphSentence>
              <Sentence>灯台を訪れる者は、猫の同意なくその腹をなでてはならず、抱き上げる時間は一回につき三分以内としなければならない。</Sentence>
            </ParagraphSentence>
          </Paragraph>
        </Article>
        <Article Num="30">
          <ArticleCaption>（写真撮影）</ArticleCaption>
          <ArticleTitle>第三十条</ArticleTitle>
          <Paragraph Num="1">
            <ParagraphNum/>
            <ParagraphSentence>
              <Sentence>勤務中の灯台猫の写真撮影をする者は、二メートル以上離れるものとし、強い光を発する装置を用いてはならない。</Sentence>
            </ParagraphSentence>
          </Paragraph>
        </Article>
        <Article Num="31">
          <ArticleCaption>（迷子の捜索）</ArticleCaption>
          <ArticleTitle>第三十一条</ArticleTitle>
          <Paragraph Num="1">
            <ParagraphNum/>
            <ParagraphSentence>
              <Sentence>灯台猫が迷子となり四十八時間を過ぎても戻らないときは、港長は、半径五キロメートルの区域を捜索しなければならない。</Sentence>
            </ParagraphSentence>
          </Paragraph>
        </Article>
        <Article Num="32">
          <ArticleCaption>（表彰）</ArticleCaption>
          <ArticleTitle>第三十二条</ArticleTitle>
          <Paragraph Num="1">
            <ParagraphNum/>
            <ParagraphSentence>
              <Sentence>港長は、遭難した船の救助に功績のあった猫を表彰し、銀の鈴及び五万円以内の賞金を贈ることができる。</Sentence>
            </ParagraphSentence>
          </Paragraph>
        </Article>
        <Article Num="33">
          <ArticleCaption>（不服の申立て）</ArticleCaption>
          <ArticleTitle>第三十三条</ArticleTitle>
          <Paragraph Num="1">
            <ParagraphNum/>
            <ParagraphSentence>
              <Sentence>転勤又は減給の処分に不服がある猫は、三十日以内に、足形を押した書面により、港長に申立てをすることができる。</Sentence>
            </ParagraphSentence>
          </Paragraph>
        </Article>
      </Chapter>
      <Chapter Num="6">
        <ChapterTitle>第六章　罰則</ChapterTitle>
        <Article Num="34">
          <ArticleCaption>（誘拐の罪）</ArticleCaption>
          <ArticleTitle>第三十四条</ArticleTitle>
          <Paragraph Num="1">
            <ParagraphNum/>
            <ParagraphSentence>
              <Sentence>餌又は箱を用いて灯台猫を誘い出し、岬の外へ連れ去った者は、五十万円以下の罰金に処する。</Sentence>
            </ParagraphSentence>
          </Paragraph>
        </Article>
        <Article Num="35">
          <ArticleCaption>（過料）</ArticleCaption>
          <ArticleTitle>第三十五条</ArticleTitle>
          <Paragraph Num="1">
            <ParagraphNum/>
            <ParagraphSentence>
              <Sentence>正当な理由がなく名簿の登録を怠り、又は健康診断を受けさせなかった灯台守は、二万円以下の過料に処する。</Sentence>
            </ParagraphSentence>
          </Paragraph>
        </Article>
        <Article Num="36">
          <ArticleTitle>第三十六条</ArticleTitle>
          <Paragraph Num="1">
            <ParagraphNum/>
            <ParagraphSentence>
              <Sentence>法人の従業者が、その業務に関し、この章の違反行為をしたときは、その法人に対しても、同額の支払を命ずる。</Sentence>
            </ParagraphSentence>
          </Paragraph>
        </Article>
      </Chapter>
    </MainProvision>
    <SupplProvision>
      <SupplProvisionLabel>附　則</SupplProvisionLabel>
      <Article Num="1">
        <ArticleCaption>（施行期日）</ArticleCaption>
        <ArticleTitle>第一条</ArticleTitle>
        <Paragraph Num="1">
          <ParagraphNum/>
          <ParagraphSentence>
            <Sentence>この法律は、公布の日の後の最初の満月の日から施行する。</Sentence>
          </ParagraphSentence>
        </Paragraph>
      </Article>
      <Article Num="2">
        <ArticleCaption>（経過措置）</ArticleCaption>
        <ArticleTitle>第二条</ArticleTitle>
        <Paragraph Num="1">
          <ParagraphNum/>
          <ParagraphSentence>
            <Sentence>この法律の施行の際現に灯台に住んでいる猫は、採用試験に合格したものとみなす。</Sentence>
          </ParagraphSentence>
        </Paragraph>
      </Article>
    </SupplProvision>
  </LawBody>
</Law>
